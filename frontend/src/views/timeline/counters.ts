/** Reads a counter's tiles as a staircase. */

import type { CounterTile, Span } from "../../api/types";
import type { Cached, Piece } from "./tileCache";

export type PointTile = CounterTile & Cached;

export interface Stair extends Span {
  /** The greatest value in the bucket where the stair starts. */
  peak: number | null;
  value: number | null;
}

export function pointTile(tile: CounterTile): PointTile {
  return { ...tile, complete: false, size: tile.time_ns.length };
}

/** Each piece's stairs, cut to the piece and to `span`. Before the first point there are none. */
export function stairsIn(pieces: Piece<PointTile>[], span: Span): Stair[] {
  const stairs: Stair[] = [];
  for (const { tile, ...piece } of pieces) {
    const fromNs = Math.max(piece.start_ns, span.start_ns);
    const toNs = Math.min(piece.end_ns, span.end_ns);
    tile.time_ns.forEach((timeNs, position) => {
      const start_ns = Math.max(timeNs, fromNs);
      const end_ns = Math.min(tile.time_ns[position + 1] ?? toNs, toNs);
      const value = tile.last[position];
      if (start_ns < end_ns)
        stairs.push({ start_ns, end_ns, value, peak: timeNs < fromNs ? value : tile.max[position] });
    });
  }
  return stairs;
}
