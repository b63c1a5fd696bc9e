import { expect, test } from "vitest";
import type { SliceRef } from "../../../api/types";
import { type Direction, neighbour } from "./neighbours";
import { type SliceSpec, tileOf } from "./synthetic";

const DURATION_NS = 1e12;
const starts = [0, 3, 6, 1000, 1003, 5e6, 5e6 + 3, 7e11, 7e11 + 3];
const specs: SliceSpec[] = [
  ["first", 0, 0, 1e7],
  ["empty", 0, 2e7, 10],
  ["last", 0, 7e11, 1e7],
  ...starts.map((start, position): SliceSpec => [`op${position}`, 1, start, 1 + (position % 2)]),
];
const at = (depth: number, start_ns: number, end_ns = start_ns + 1) => ({
  track: 0,
  depth,
  start_ns,
  end_ns,
});
const go = (from: SliceRef, direction: Direction) =>
  neighbour(async (address) => tileOf(specs, address), DURATION_NS, from, direction);

test("next and previous skip no slice, however many share a bucket", async () => {
  for (const [position, start] of starts.entries()) {
    expect((await go(at(1, start), "next"))?.start_ns).toBe(starts[position + 1]);
    expect((await go(at(1, start), "previous"))?.start_ns).toBe(starts[position - 1]);
  }
});

test("up is the parent and down is the first child", async () => {
  expect((await go(at(1, 5e6), "parent"))?.named.name).toBe("first");
  expect((await go(at(0, 7e11, 7e11 + 1e7), "child"))?.named.name).toBe("op7");
  expect(await go(at(0, 2e7, 2e7 + 10), "child")).toBeNull();
  expect(await go(at(0, 0), "parent")).toBeNull();
});
