/** Made-up tracks and tiles for the unit tests. */

import type { Span, Track } from "../../../api/types";
import { type SliceTile, sliceTile } from "./slices";
import type { TilePart } from "./tileCache";
import { spanOfTile, type TileAddress } from "./tileGrid";

export type SliceSpec = [name: string, depth: number, startNs: number, durationNs: number];

export function track(id: number, fields: Partial<Track> = {}): Track {
  const thread = { pid: 100, tid: 100 + id, process: "python", name: "worker", kind: "thread" } as const;
  return { id, rank: 0, ...thread, rows: 3, slices: 1, leads: false, ...fields };
}

/** The tile that the rule in api/types.ts gives for these slices. */
export function tileOf(specs: SliceSpec[], address: TileAddress): SliceTile {
  const span = spanOfTile(address);
  const touching = specs.filter(
    ([, , start, duration]) => start < span.end_ns && start + duration >= span.start_ns,
  );
  const longest = new Map<string, SliceSpec>();
  for (const spec of touching) {
    const bucket = `${spec[1]}/${Math.floor(spec[2] / 2 ** address.zoom)}`;
    if (spec[3] > (longest.get(bucket)?.[3] ?? -1)) longest.set(bucket, spec);
  }
  const kept = [...longest.values()].sort((a, b) => a[1] - b[1] || a[2] - b[2]);
  return sliceTile(address.source, {
    depth: kept.map((spec) => spec[1]),
    start_ns: kept.map((spec) => spec[2]),
    duration_ns: kept.map((spec) => spec[3]),
    label: kept.map((_, position) => position),
    labels: kept.map(([name]) => ({ name, domain: null, role: "op" })),
    unfinished: [],
    complete: kept.length === touching.length,
  });
}

export function partsOf(specs: SliceSpec[], zoom: number, indices: number[]): TilePart<SliceTile>[] {
  return indices.map((index) => {
    const address = { source: 0, zoom, index };
    return { ...spanOfTile(address), zoom, tile: tileOf(specs, address) };
  });
}

export const span = (start_ns: number, end_ns: number): Span => ({ start_ns, end_ns });
