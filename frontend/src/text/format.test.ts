import { expect, test } from "vitest";
import cases from "../../../tests/cases/quantities.json";
import type { Unit } from "../api/types";
import { counted, DASH, formatShare, formatValue } from "./format";

test.each(cases)("$value $unit reads as $text", ({ value, unit, text }) =>
  expect(formatValue(value, unit as Unit)).toBe(text),
);

test("a noun follows its count", () => {
  expect([1, 1200].map((count) => counted(count, "step"))).toEqual(["1 step", "1,200 steps"]);
});

test("what was not measured is a dash and zero is not", () => {
  expect([formatValue(null, "%"), formatValue(0, "%"), formatShare(0, 0)]).toEqual([DASH, "0%", DASH]);
});
