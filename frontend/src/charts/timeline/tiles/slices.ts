/** Reads slices out of tiles: those of a row in view, and the one under the pointer. */

import type { Named, SliceRef, Span, Tile } from "../../../api/types";
import type { Cached, TilePart } from "./tileCache";

export interface Slice extends SliceRef {
  named: Named;
  unfinished: boolean;
}

export interface SliceTile extends Cached {
  /** By depth, each in time order. */
  rows: Slice[][];
}

export function sliceTile(track: number, tile: Tile): SliceTile {
  const unfinished = new Set(tile.unfinished);
  const rows: Slice[][] = [];
  tile.start_ns.forEach((start_ns, position) => {
    const depth = tile.depth[position];
    while (rows.length <= depth) rows.push([]);
    rows[depth].push({
      track,
      depth,
      start_ns,
      end_ns: start_ns + tile.duration_ns[position],
      named: tile.labels[tile.label[position]],
      unfinished: unfinished.has(position),
    });
  });
  return { rows, complete: tile.complete, size: tile.start_ns.length };
}

/** Slices of one row never overlap, so their ends are in order too. */
function firstEndingFrom(row: Slice[], timeNs: number): number {
  let low = 0;
  let high = row.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (row[middle].end_ns < timeNs) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Visits each slice of a row that touches the span once, in time order, even if it lies in several parts. */
export function visitRow(
  parts: TilePart<SliceTile>[],
  depth: number,
  span: Span,
  visit: (slice: Slice, part: TilePart<SliceTile>) => void,
): void {
  let last: Slice | null = null;
  for (const part of parts) {
    const row = part.tile.rows[depth];
    const fromNs = Math.max(part.start_ns, span.start_ns);
    const toNs = Math.min(part.end_ns, span.end_ns);
    if (!row || fromNs > toNs) continue;
    for (let position = firstEndingFrom(row, fromNs); position < row.length; position++) {
      const slice = row[position];
      if (slice.start_ns > toNs) break;
      if (last && slice.start_ns <= last.start_ns && slice.end_ns <= last.end_ns) continue;
      last = slice;
      visit(slice, part);
    }
  }
}

/** The nearest slice within reach. A mark wins over a slice beside it, because it is drawn on top. */
export function sliceAt(
  parts: TilePart<SliceTile>[],
  depth: number,
  timeNs: number,
  reachNs: number,
): Slice | null {
  let best: Slice | null = null;
  let bestDistance = Number.POSITIVE_INFINITY;
  visitRow(parts, depth, { start_ns: timeNs - reachNs, end_ns: timeNs + reachNs }, (slice) => {
    const gapNs = Math.max(slice.start_ns - timeNs, timeNs - slice.end_ns, 0);
    const distance = isMark(slice) ? gapNs - reachNs : gapNs;
    if (distance < bestDistance) {
      best = slice;
      bestDistance = distance;
    }
  });
  return best;
}

export const isMark = (slice: Slice): boolean => slice.end_ns === slice.start_ns;
