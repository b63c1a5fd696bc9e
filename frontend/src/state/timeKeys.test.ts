import { expect, test } from "vitest";
import { readRange, readSlice, readView, writeRange, writeSlice } from "./timeKeys";

test("slices and ranges survive a link", () => {
  const slice = { track: 3, depth: 0, start_ns: 86_399_123_456_789 };
  expect(readSlice(writeSlice(slice))).toEqual(slice);
  for (const tracks of [null, [0], [4, 17]]) {
    const range = { start_ns: 0, end_ns: 9, tracks };
    expect(readRange(writeRange(range))).toEqual(range);
  }
});

test("a damaged value counts as absent", () => {
  expect([readView("9", "1"), readView("x", "1"), readView("", "5"), readView("0", "Infinity")]).toEqual(
    Array(4).fill(null),
  );
  expect([readSlice("1:2"), readSlice("1:2:x"), readRange("5:5"), readRange("1:2:")]).toEqual(
    Array(4).fill(null),
  );
});
