import { expect, test } from "vitest";
import type { Span } from "../../../api/types";
import { searchMatcher } from "../../../text/search";
import { fitLabel } from "../../fitLabel";
import { sliceAt } from "../tiles/slices";
import { partsOf, type SliceSpec, span } from "../tiles/synthetic";
import { rasterRow } from "./raster";

/** Draws each slice with the first letter of its name. */
function draw(specs: SliceSpec[], view: Span, zoom: number, indices = [0]) {
  const line = new Uint32Array(16);
  const style = { pixelOf: ({ name }: { name: string }) => name.charCodeAt(0), minLabelWidth: 6, zoom };
  const boxes = rasterRow(line, partsOf(specs, zoom, indices), 0, view, style);
  return {
    picture: String.fromCharCode(...line).replaceAll("\0", "."),
    boxes: boxes.map(({ slice, left, right }) => [slice.named.name, left, right]),
  };
}

test("wide slices are parted by a gap, thin ones stay visible, and marks are left to the painter", () => {
  const specs: SliceSpec[] = [
    ["a", 0, 0, 70],
    ["b", 0, 70, 40],
    ["c", 0, 130, 1],
    ["m", 0, 150, 0],
  ];
  expect(draw(specs, span(0, 160), 0)).toEqual({
    picture: "aaaaaa.bbb...c..",
    boxes: [
      ["a", 0, 6],
      ["m", 15, 15],
    ],
  });
});

test("a slice across several tiles is drawn once, and cut to the view so that its label shows", () => {
  expect(draw([["a", 0, 0, 1e9]], span(400, 720), 0, [0, 1])).toEqual({
    picture: "a".repeat(16),
    boxes: [["a", 0, 16]],
  });
});

test("a busy stretch is solid and an idle one is empty", () => {
  const specs = Array.from({ length: 64 }, (_, position): SliceSpec => ["a", 0, 2 * position, 1]);
  expect(draw(specs, span(0, 256), 5).picture).toBe("aaaaaaaa........");
});

test("the pointer finds the slice under it, a thin one nearby, or a mark on top", () => {
  const parts = partsOf(
    [
      ["a", 0, 0, 100],
      ["m", 0, 101, 0],
      ["b", 0, 200, 1],
      ["deep", 1, 10, 5],
    ],
    0,
    [0],
  );
  const nameAt = (depth: number, timeNs: number) => sliceAt(parts, depth, timeNs, 4)?.named.name;
  expect([50, 99, 150, 197].map((timeNs) => nameAt(0, timeNs))).toEqual(["a", "m", undefined, "b"]);
  expect([nameAt(1, 12), nameAt(2, 12)]).toEqual(["deep", undefined]);
});

test("a label loses its prefix before its end", () => {
  const fit = (width: number) => fitLabel("aten::convolution", width, (text) => text.length);
  expect([17, 12, 5, 2].map(fit)).toEqual(["aten::convolution", "convolution", "conv…", ""]);
});

test("quotes ask for the whole name", () => {
  const names = ["aten::add", "aten::addmm"];
  expect(names.filter(searchMatcher("ADD"))).toEqual(names);
  expect(names.filter(searchMatcher('"aten::add"'))).toEqual(["aten::add"]);
});
