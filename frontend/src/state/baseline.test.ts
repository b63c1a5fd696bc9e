import { expect, test } from "vitest";
import { baselineKeys, defaultPair, readBaseline } from "./baseline";

test("a run named as a baseline comes first, whichever is shown", () => {
  const runs = ["a-try", "baseline", "baseline-again", "slowed"];
  expect(defaultPair("slowed", runs)).toEqual(["baseline", "slowed"]);
  expect(defaultPair("a-try", runs)).toEqual(["baseline", "a-try"]);
  expect(defaultPair("baseline", ["baseline", "slowed"])).toEqual(["baseline", "slowed"]);
});

test("otherwise it is the run before, in the same folder", () => {
  const runs = ["other/baseline", "v/10", "v/2", "v/9"];
  expect(defaultPair("v/10", runs)).toEqual(["v/9", "v/10"]);
  expect(defaultPair("v/2", runs)).toEqual(["v/2", "v/9"]);
  expect(defaultPair("database", ["database", "cache"])).toEqual(["cache", "database"]);
  expect(defaultPair("only", ["only"])).toBeUndefined();
});

test("a link's keys are read back as they were written", () => {
  const first = readBaseline({ base_run: "a", base_epoch: "0", base_rank: "x" });
  expect(first && baselineKeys(first)).toEqual({ base_run: "a", base_epoch: 0 });
  expect(readBaseline({ run: "a" })).toBeUndefined();
});
