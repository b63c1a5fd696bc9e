import { expect, test } from "vitest";
import { span } from "../../charts/timeline/tiles/synthetic";
import { lacksOps, nextWithOps } from "./opSteps";

const steps = [true, false, true, false].map((hasOps, step) => ({
  ...span(step * 10, step * 10 + 8),
  waitNs: 0,
  hasOps,
}));

test("ops are said to be lacking only where every step in view is known to have none", () => {
  const views = [span(11, 17), span(5, 17), span(100, 110)];
  expect(views.map((view) => lacksOps(steps, view))).toEqual([true, false, false]);
});

test("the next step with ops is never the one in view, and wraps around", () => {
  expect(nextWithOps(steps, span(-1, 9))).toBe(steps[2]);
  expect(nextWithOps(steps, span(19, 29))).toBe(steps[0]);
});
