/** Reads a counter's tiles as a staircase. */

import type { CounterTile, Span } from "../../../api/types";
import type { Cached, TilePart } from "./tileCache";

export type CachedCounterTile = CounterTile & Cached;

export interface Segment extends Span {
  /** The greatest value in the bucket where the segment starts. */
  peak: number | null;
  value: number | null;
}

export function cachedCounterTile(tile: CounterTile): CachedCounterTile {
  return { ...tile, complete: false, size: tile.time_ns.length };
}

/** Each part's segments, cut to the part and to `span`. Before the first point there are none. */
export function segmentsIn(parts: TilePart<CachedCounterTile>[], span: Span): Segment[] {
  const segments: Segment[] = [];
  for (const { tile, ...part } of parts) {
    const fromNs = Math.max(part.start_ns, span.start_ns);
    const toNs = Math.min(part.end_ns, span.end_ns);
    tile.time_ns.forEach((timeNs, position) => {
      const start_ns = Math.max(timeNs, fromNs);
      const end_ns = Math.min(tile.time_ns[position + 1] ?? toNs, toNs);
      const value = tile.last[position];
      if (start_ns < end_ns)
        segments.push({ start_ns, end_ns, value, peak: timeNs < fromNs ? value : tile.max[position] });
    });
  }
  return segments;
}
