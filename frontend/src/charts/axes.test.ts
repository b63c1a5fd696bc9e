import { expect, test } from "vitest";
import { linearAxis, logAxis, metricAxis } from "./axes";

test("a log axis covers whole decades, also for one value", () => {
  expect(logAxis([0.2, 61]).ticks).toEqual([0.1, 1, 10, 100]);
  expect(logAxis([10]).place(10)).toBe(0);
});

test("a linear axis ends on a round tick, also when all values are zero", () => {
  expect(linearAxis([57, 3]).ticks).toEqual([0, 20, 40, 60]);
  expect(linearAxis([100]).place(100)).toBe(1);
  expect(linearAxis([0]).place(0)).toBe(0);
});

test("only an outlier makes a metric's axis logarithmic", () => {
  expect(metricAxis([0, 0.5, 2, 2, 900]).ticks).toEqual([0, 0.1, 1, 10, 100, 1000]);
  expect(metricAxis([0, 1, 4]).ticks).toEqual([0, 1, 2, 3, 4]);
  expect(metricAxis([0]).place(0)).toBe(0);
});
