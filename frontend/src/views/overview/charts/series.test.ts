import { expect, test } from "vitest";
import type { StepSeries } from "../../../api/types";
import { ceilingOf } from "../../../charts/axes";
import { type Parts, sharesOf } from "../parts";
import { epochSections, phaseOfCurve, valuesAtBars } from "./series";

test.each([
  ["loss", "train"],
  ["Loss/test", "test"],
  ["val_loss", "test"],
  ["contest_loss", "train"],
])("%s is drawn on the %s steps", (tag, phase) => expect(phaseOfCurve(tag, ["test", "train"])).toBe(phase));

test("a loss lands on the step during or after which it was logged", () => {
  const series = { start_ns: [100, 200, 300], end_ns: [190, 290, 390] } as StepSeries;
  const at = (time_ns: number[]) => valuesAtBars({ tag: "loss", time_ns, value: time_ns }, series);
  expect(at([50, 195, 395])).toEqual([195, null, 395]);
  expect(at([5000])).toEqual([null, null, null]);
});

test("the axis is cut only for outliers", () => {
  const usual = Array(30).fill(1);
  expect([ceilingOf([50, ...usual]), ceilingOf([2, ...usual]), ceilingOf([])]).toEqual([
    1.6,
    undefined,
    undefined,
  ]);
});

test("each epoch is marked once", () => {
  expect(epochSections({ epoch: [null, 0, 0, 1, 0] } as StepSeries).map(({ index }) => index)).toEqual([
    1, 3,
  ]);
});

test("time that could not be split is not called other", () => {
  const parts: Parts = {
    wait: 1,
    forward: null,
    backward: null,
    optimizer: null,
    communication: null,
    other: 2,
  };
  const labels = (of: Parts) => sharesOf(of).map(({ label }) => label);
  expect(labels(parts)).toEqual(["Data wait", "Not split"]);
  expect(labels({ ...parts, forward: 3 })).toEqual(["Data wait", "Forward", "Other"]);
});
