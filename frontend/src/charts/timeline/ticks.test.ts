import { expect, test } from "vitest";
import { axisOf, exactTime } from "./ticks";
import { span } from "./tiles/synthetic";

const labels = (startNs: number, endNs: number) =>
  axisOf(span(startNs, endNs), 450).ticks.map((tick) => tick.label);

test("a whole run counts from zero, and its margin has no negative ticks", () => {
  expect(labels(-2e8, 2.2e9)).toEqual(["0", "0.5 s", "1.0 s", "1.5 s", "2.0 s"]);
});

test("hours are written as on a clock", () => {
  expect(labels(0, 7300e9)).toEqual(["0", "30 min", "1 h", "1 h 30 min", "2 h"]);
});

test("close up, ticks count from a round origin", () => {
  const view = span(12_345_600_000, 12_345_700_000);
  expect(exactTime(axisOf(view, 450).originNs)).toBe("12.345 s");
  expect(labels(view.start_ns, view.end_ns).slice(0, 2)).toEqual(["+600 µs", "+620 µs"]);
});

test("labels are short and distinct at every zoom, a day into a run", () => {
  for (let length = 50; length < 1e14; length *= 1.7) {
    const found = labels(86_399_123_456_789, 86_399_123_456_789 + length);
    expect(found.length).toBeGreaterThan(0);
    expect(new Set(found).size).toBe(found.length);
    expect(Math.max(...found.map((label) => label.length))).toBeLessThanOrEqual(16);
  }
});

test("a canvas without width has no ticks", () => {
  expect(axisOf(span(0, 100), 0).ticks).toEqual([]);
});

test("an exact time keeps every nanosecond", () => {
  expect(exactTime(3_000_000_007)).toBe("3.000\u202f000\u202f007 s");
  expect(exactTime(0)).toBe("0 s");
});
