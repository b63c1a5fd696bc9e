import { expect, test } from "vitest";
import { span } from "./tiles/synthetic";
import { between, boundsOf, clamp, frame, lengthNs, pan, reveal, timeAt, zoom } from "./viewport";

const bounds = span(0, 1e6);

test("zooming keeps the time under the pointer in place, at the closest zoom too", () => {
  let view = span(1000, 9000);
  for (let turn = 0; turn < 20; turn++) {
    view = zoom(view, 0.5, 0.25, bounds);
    expect(timeAt(view, 800, 200)).toBeCloseTo(3000);
  }
  expect(lengthNs(view)).toBeCloseTo(50);
});

test("the view stops at the run's ends and keeps its length", () => {
  expect(pan(span(100, 1100), -1, bounds)).toEqual(span(0, 1000));
  expect(pan(span(100, 1100), 1e6, bounds)).toEqual(span(999_000, 1e6));
  expect(zoom(span(100, 1100), 1e9, 0.9, bounds)).toEqual(bounds);
});

test("an empty run and a mark both give a view with a length", () => {
  expect(lengthNs(clamp(span(0, 0), boundsOf(0)))).toBeGreaterThan(0);
  expect(lengthNs(frame(span(5, 5)))).toBeGreaterThan(0);
});

test("revealing a slice moves no more than it must", () => {
  const view = span(0, 10_000);
  expect(reveal(view, span(100, 600))).toBe(view);
  expect(reveal(view, span(-1e6, 1e6))).toBe(view);
  expect(reveal(view, span(20_000, 21_000))).toEqual(span(15_500, 25_500));
  expect(reveal(view, span(100, 115))).toEqual(span(57.5, 157.5));
});

test("a flight into a part of the view never loses sight of it", () => {
  const to = span(900, 901);
  for (const progress of [0, 0.2, 0.5, 0.9]) {
    const view = between(span(0, 1000), to, progress);
    expect(view.start_ns).toBeLessThan(to.start_ns);
    expect(view.end_ns).toBeGreaterThan(to.end_ns);
  }
  expect(between(span(0, 10), span(100, 110), 0.5)).toEqual(span(50, 60));
});
