import { expect, test } from "vitest";
import { cachedCounterTile, segmentsIn } from "./counters";
import { span } from "./synthetic";

test("a value holds until the next, and a peak from before the view is not carried into it", () => {
  const tile = cachedCounterTile({ time_ns: [5, 40, 60], max: [9, 7, null], last: [1, 2, null] });
  expect(segmentsIn([{ ...span(0, 512), zoom: 0, tile }], span(10, 100))).toEqual([
    { ...span(10, 40), value: 1, peak: 1 },
    { ...span(40, 60), value: 2, peak: 7 },
    { ...span(60, 100), value: null, peak: null },
  ]);
});
