import { expect, test } from "vitest";
import { labelSides } from "./pointLabels";

test("labels turn away from the edge, and twins get one", () => {
  const at = (xPx: number, yPx: number) => ({ xPx, yPx, text: "aten::mm" });
  expect(labelSides([at(100, 50), at(100, 50), at(290, 90)], 0, 300)).toEqual(["right", null, "left"]);
});
