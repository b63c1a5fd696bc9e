import { expect, test } from "vitest";
import { applyChanges } from "./link";

const PLACE = { from: "1", to: "9", slice: "0:1:2", range: "3:4", top: "120" };
const KEPT = { view: "timeline", phase: "train", find: "conv" };
const LINK = { ...KEPT, ...PLACE, run: "a", launch: "1", folded: "t0" };

test("another run keeps the view but nothing that points into the old run", () => {
  expect(applyChanges(LINK, { run: "b" })).toEqual({ ...KEPT, run: "b" });
  expect(applyChanges(LINK, { launch: 0 })).toEqual({ ...KEPT, run: "a", launch: "0" });
});

test("another epoch keeps the folds and leaves the place", () => {
  expect(applyChanges(LINK, { epoch: 0 })).toEqual({
    ...KEPT,
    run: "a",
    launch: "1",
    folded: "t0",
    epoch: "0",
  });
});

test("choosing what is already chosen changes nothing", () => {
  expect(applyChanges(LINK, { run: "a", launch: 1, epoch: undefined })).toEqual(LINK);
});

test("a place given with the new selection is kept", () => {
  expect(applyChanges(LINK, { run: "b", from: 5 }).from).toBe("5");
});
