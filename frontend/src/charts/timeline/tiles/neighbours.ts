/** Finds the slice beside, above or below another, even if it is out of view or too small to be drawn. */

import { type SliceRef, TILE_BUCKETS } from "../../../api/types";
import type { Slice, SliceTile } from "./slices";
import { rootZoom, spanOfTile, type TileAddress, tileAt } from "./tileGrid";

export type Direction = "previous" | "next" | "parent" | "child";
type GetTile = (address: TileAddress) => Promise<SliceTile>;

const ZOOMS_PER_BUCKET = Math.log2(TILE_BUCKETS);

/**
 * The slice whose start is nearest to `timeNs`, at it or on the side given by `sign`.
 * A tile shows which of its buckets hold any start, and each bucket is one tile of a closer zoom.
 */
async function nearestStart(
  getTile: GetTile,
  address: TileAddress,
  depth: number,
  timeNs: number,
  sign: 1 | -1,
): Promise<Slice | null> {
  const tile = await getTile(address);
  const { start_ns, end_ns } = spanOfTile(address);
  const row = (tile.rows[depth] ?? []).filter(
    (slice) => slice.start_ns >= start_ns && slice.start_ns < end_ns,
  );
  if (sign < 0) row.reverse();
  if (tile.complete || address.zoom === 0)
    return row.find((slice) => sign * (slice.start_ns - timeNs) >= 0) ?? null;

  const bucketOf = (ns: number) => Math.floor(ns / 2 ** address.zoom);
  for (const slice of row) {
    if (sign * (bucketOf(slice.start_ns) - bucketOf(timeNs)) < 0) continue;
    const closer = tileAt(address.source, Math.max(0, address.zoom - ZOOMS_PER_BUCKET), slice.start_ns);
    const found = await nearestStart(getTile, closer, depth, timeNs, sign);
    if (found) return found;
  }
  return null;
}

export async function neighbour(
  getTile: GetTile,
  durationNs: number,
  from: SliceRef,
  direction: Direction,
): Promise<Slice | null> {
  const root = { source: from.track, zoom: rootZoom(durationNs), index: 0 };
  switch (direction) {
    case "next":
      return nearestStart(getTile, root, from.depth, from.start_ns + 1, 1);
    case "previous":
      return nearestStart(getTile, root, from.depth, from.start_ns - 1, -1);
    case "parent":
      return from.depth > 0 ? nearestStart(getTile, root, from.depth - 1, from.start_ns, -1) : null;
    case "child": {
      const first = await nearestStart(getTile, root, from.depth + 1, from.start_ns, 1);
      return first && first.start_ns < from.end_ns ? first : null;
    }
  }
}
