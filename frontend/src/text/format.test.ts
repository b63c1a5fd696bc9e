import { expect, test } from "vitest";
import { counted, DASH, formatCount, formatSeconds, formatShare, formatValue } from "./format";

test.each([
  [0, "0 s"],
  [4e-9, "4.00 ns"],
  [0.0001234, "123 µs"],
  [0.9996, "1.00 s"],
  [-0.0125, "-12.5 ms"],
  [1200, "20.0 min"],
  [7200, "2.00 h"],
])("%d seconds read as %s", (seconds, text) => expect(formatSeconds(seconds)).toBe(text));

test("counts are exact below a million", () => {
  expect([999_999, 1_234_567].map(formatCount)).toEqual(["999,999", "1.23 M"]);
  expect([1, 1200].map((count) => counted(count, "step"))).toEqual(["1 step", "1,200 steps"]);
});

test("what was not measured is a dash and zero is not", () => {
  expect([formatValue(null, "%"), formatValue(0, "%"), formatShare(0, 0)]).toEqual([DASH, "0%", DASH]);
});

test("values carry their unit", () => {
  expect(formatValue(512, "bytes")).toBe("512 B");
  expect(formatValue(2_500_000, "bytes")).toBe("2.50 MB");
  expect(formatValue(2.1e9, "Hz")).toBe("2.10 GHz");
  expect(formatValue(1.849, "cores")).toBe("1.85 cores");
});
