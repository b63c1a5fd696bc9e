/** Which tiles make up a view. */

import { type Span, TILE_BUCKETS } from "../../../api/types";
import { lengthNs } from "../viewport";

export interface TileAddress {
  /** A track's id, or a counter's. */
  source: number;
  zoom: number;
  index: number;
}

const tileNs = (zoom: number): number => TILE_BUCKETS * 2 ** zoom;

export function spanOfTile({ zoom, index }: TileAddress): Span {
  return { start_ns: index * tileNs(zoom), end_ns: (index + 1) * tileNs(zoom) };
}

export function tileAt(source: number, zoom: number, timeNs: number): TileAddress {
  return { source, zoom, index: Math.floor(timeNs / tileNs(zoom)) };
}

/** The zoom at which tile 0 holds the whole run, a mark at its very end included. */
export function rootZoom(durationNs: number): number {
  return Math.max(0, Math.ceil(Math.log2((durationNs + 1) / TILE_BUCKETS)));
}

/** Buckets are then one to two pixels wide. */
export function zoomFor(view: Span, widthPx: number): number {
  return Math.max(0, Math.ceil(Math.log2(lengthNs(view) / widthPx)));
}

export function tilesIn(source: number, zoom: number, view: Span, durationNs: number): TileAddress[] {
  const first = tileAt(source, zoom, Math.max(view.start_ns, 0)).index;
  const last = tileAt(source, zoom, Math.min(view.end_ns, durationNs)).index;
  return Array.from({ length: Math.max(0, last - first + 1) }, (_, offset) => ({
    source,
    zoom,
    index: first + offset,
  }));
}
