import { expect, test } from "vitest";
import { EMPTY, panelLink, parseDraft } from "../../state/draft";
import type { View } from "../../state/viewList";
import { nameFor, runsOf, withPanelMoved, withRunReplaced } from "./edits";

const panel = (id: string, link: Record<string, string>) => ({ panel: id, link, title: "", notes: "" });
const dashboard = {
  ...EMPTY,
  panels: [
    panel("timeline", { run: "a", launch: "1", from: "5", to: "9" }),
    panel("causes", { run: "b", base_run: "a", base_launch: "0" }),
    panel("drift", { run: "b", trend_runs: "a\nc" }),
  ],
};

test("pointing at another run drops what belonged to the old one", () => {
  const pointed = withRunReplaced(dashboard, "a", "z");
  expect(pointed.panels.map(({ link }) => link)).toEqual([
    { run: "z" },
    { run: "b", base_run: "z" },
    { run: "b", trend_runs: "z\nc" },
  ]);
  expect(runsOf(pointed)).toEqual(["z", "b", "c"]);
});

test("a panel moves", () => {
  expect(withPanelMoved(dashboard, 0, 1).panels.map((each) => each.panel)).toEqual([
    "causes",
    "timeline",
    "drift",
  ]);
});

test("a pin keeps its own view's keys only", () => {
  const keys = { view: "ops", run: "a", by: "op", hw_row: "x", draft: "{}", epoch: undefined };
  const views = [
    { key: "ops", pinnedKeys: /^by$/ },
    { key: "hardware", pinnedKeys: /^hw_/ },
  ] as View[];
  expect(panelLink(keys, views)).toEqual({ view: "ops", run: "a", by: "op" });
});

test("a draft that was cut off is no dashboard", () => {
  const text = JSON.stringify(dashboard);
  expect(parseDraft(text)).toEqual(dashboard);
  expect([parseDraft(text.slice(0, -5)), parseDraft("{}")]).toEqual([null, null]);
});

test("titles become file names", () => {
  expect(["../Why so slow?", "慢 い", "?"].map(nameFor)).toEqual(["why-so-slow", "慢-い", "dashboard"]);
});
