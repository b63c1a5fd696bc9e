import { expect, test } from "vitest";
import type { CounterTrack } from "../../api/types";
import { depthAt, lanesBetween, layOut, rowTopPx, totalHeightPx } from "./lanes";
import { track } from "./tiles/synthetic";

const counter = (id: number, pid: number | null, tid: number | null): CounterTrack => {
  return { id, rank: 0, pid, tid, name: "cores", unit: "", min: 0, max: 1 };
};
const keys = (...args: Parameters<typeof layOut>) => layOut(...args).map((lane) => lane.key);
const open = new Set<string>();

test("every counter has a place: after its thread, or last in its process or rank", () => {
  const counters = [
    counter(0, null, null),
    counter(1, 100, null),
    counter(2, 100, 100),
    counter(3, 999, 999),
  ];
  const tracks = [track(0), track(1), track(2, { pid: 200 })];
  expect(keys(tracks, counters, open)).toEqual([
    "p0.100",
    "t0",
    "c2",
    "t1",
    "c1",
    "p0.200",
    "t2",
    "c0",
    "c3",
  ]);
});

test("a rank shares its heading with its only process", () => {
  const tracks = [track(0), track(1, { rank: 1 }), track(2, { rank: 1, pid: 200 })];
  const lanes = layOut(tracks, [], open);
  expect(lanes.map((lane) => lane.key)).toEqual(["r0", "t0", "r1", "p1.100", "t1", "p1.200", "t2"]);
  expect(lanes[0].subtitle).toBe("python 100");
  expect(lanes[6].parents).toEqual(["r1", "p1.200"]);
});

test("a folded heading shows the top of its leading thread and nothing else", () => {
  const lanes = layOut([track(0), track(1, { leads: true, rows: 12 })], [], new Set(["p0.100"]));
  expect(lanes).toMatchObject([{ track: { id: 1 }, rows: 2, folded: true }]);
});

test("a folded thread keeps all its rows in little room", () => {
  const [, lane] = layOut([track(0, { rows: 12 })], [], new Set(["t0"]));
  expect(lane.heightPx).toBe(30);
  expect(depthAt(lane, rowTopPx(lane, 11) + 1)).toBe(11);
  expect(depthAt(lane, lane.topPx)).toBeNull();
});

test("of 64 ranks only the lanes in the window are visible", () => {
  const tracks = Array.from({ length: 64 * 8 }, (_, id) => track(id, { rank: id >> 3 }));
  const lanes = layOut(tracks, [], open);
  expect(totalHeightPx(lanes)).toBe(64 * (24 + 8 * 60));
  expect(lanesBetween(lanes, 504 * 40, 504 * 40 + 100).map((lane) => lane.key)).toEqual([
    "r40",
    "t320",
    "t321",
  ]);
});
