/**
 * Turns a row of slices into one line of pixels, which the painter stretches to the row's height.
 * The cost of drawing then depends on the size of the canvas and not on the number of slices.
 */

import type { Named, Span } from "../../../api/types";
import { isMark, type Slice, type SliceTile, visitRow } from "../tiles/slices";
import type { TilePart } from "../tiles/tileCache";
import { lengthNs } from "../viewport";

/** A slice that needs more than its colour: a label, a mark's diamond or the look of an unfinished end. */
export interface Box {
  slice: Slice;
  /** In pixels of the line, cut off at its ends. */
  left: number;
  right: number;
}

export interface RasterStyle {
  /** As ImageData holds a pixel. */
  pixelOf(named: Named): number;
  minLabelWidth: number;
  /** The zoom that the view asked for. */
  zoom: number;
}

const MIN_WIDTH_WITH_GAP = 4;
const MIN_MARK_SPACING = 3;

export function rasterRow(
  line: Uint32Array,
  parts: TilePart<SliceTile>[],
  depth: number,
  view: Span,
  style: RasterStyle,
): Box[] {
  const scale = line.length / lengthNs(view);
  const boxes: Box[] = [];
  let lastMark = Number.NEGATIVE_INFINITY;
  visitRow(parts, depth, view, (slice, part) => {
    let left = Math.round((slice.start_ns - view.start_ns) * scale);
    let right = Math.round((slice.end_ns - view.start_ns) * scale);
    if (isMark(slice)) {
      if (left - lastMark < MIN_MARK_SPACING) return;
      lastMark = left;
      boxes.push({ slice, left, right });
      return;
    }
    if (right - left >= MIN_WIDTH_WITH_GAP) {
      right -= 1;
    } else if (!part.tile.complete && part.zoom <= style.zoom + 2) {
      // The slice stands for all that start in its bucket; filling the bucket keeps a busy stretch solid.
      const bucketNs = 2 ** part.zoom;
      const bucketStartNs = Math.floor(slice.start_ns / bucketNs) * bucketNs;
      const bucketLeft = Math.max(0, Math.round((bucketStartNs - view.start_ns) * scale));
      while (left > bucketLeft && line[left - 1] === 0) left -= 1;
      right = Math.max(right, Math.round((bucketStartNs + bucketNs - view.start_ns) * scale));
    }
    right = Math.min(Math.max(right, left + 1, 0), line.length);
    left = Math.max(left, 0);
    line.fill(style.pixelOf(slice.named), left, right);
    if (right - left >= style.minLabelWidth || slice.unfinished) boxes.push({ slice, left, right });
  });
  return boxes;
}
