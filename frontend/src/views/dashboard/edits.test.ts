import { expect, test } from "vitest";
import { EMPTY, panelLink, parseDraft } from "../../state/draft";
import type { View } from "../../state/viewList";
import { nameFor, runsOf, withPanelMoved, withRunReplaced } from "./edits";

const panel = (id: string, link: Record<string, string>) => ({ panel: id, link, title: "", notes: "" });
const dashboard = {
  ...EMPTY,
  panels: [
    panel("timeline", { run: "a", launch: "L1", from: "5", to: "9" }),
    panel("causes", { run: "a", launch: "L2", base_run: "a", base_launch: "L1", within: "0:4" }),
    panel("drift", { run: "b", trend_runs: "a\nc", trend_launches: "L1\nL3" }),
  ],
};

test("pointing one launch at another run leaves the others, and says whose times a panel holds", () => {
  const pointed = withRunReplaced(dashboard, { run: "a", launch: "L1" }, { run: "z" });
  expect(pointed.panels.map(({ link }) => link)).toEqual([
    { run: "z", from: "5", to: "9", time_of: "L1" },
    { run: "a", launch: "L2", base_run: "z" },
    { run: "b", trend_runs: "z\nc", trend_launches: "\nL3" },
  ]);
  expect(runsOf(pointed).map(({ run }) => run)).toEqual(["z", "a", "b", "c"]);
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
