/** Keeps tiles, says what to draw while better ones load, and asks only for what the latest frame lacked. */

import type { Span } from "../../../api/types";
import { overlaps } from "../viewport";
import { rootZoom, spanOfTile, type TileAddress, tileAt, tilesIn } from "./tileGrid";

export interface Cached {
  /** Serves every closer zoom too. */
  complete: boolean;
  /** The number of slices or points. */
  size: number;
}

/** The part of a tile to draw. */
export interface TilePart<T> extends Span {
  tile: T;
  zoom: number;
}

interface Entry<T> {
  tile: T;
  zoom: number;
  /** From before the run grew: good to look at until its successor comes. */
  stale: boolean;
  lastFrame: number;
}

interface Request {
  address: TileAddress;
  controller: AbortController;
  stale: boolean;
}

const MAX_REQUESTS = 4;
const DEFAULT_CAPACITY = 1_000_000;
const ENTRY_OVERHEAD = 100;

const keyOf = ({ source, zoom, index }: TileAddress) => `${source}/${zoom}/${index}`;

export class TileCache<T extends Cached> {
  private readonly entries = new Map<string, Entry<T>>();
  private readonly requests = new Map<string, Request>();
  private readonly failures = new Map<string, string>();
  private lacking: TileAddress[] = [];
  private size = 0;
  private frame = 0;

  constructor(
    private readonly load: (address: TileAddress, signal?: AbortSignal) => Promise<T>,
    private readonly onChange: () => void,
    private readonly capacity = DEFAULT_CAPACITY,
  ) {}

  /** The best that is at hand for one lane, in time order. What it lacks is requested by `endFrame`. */
  cover(source: number, view: Span, wantedZoom: number, durationNs: number): TilePart<T>[] {
    const root = { source, zoom: rootZoom(durationNs), index: 0 };
    // The root comes first: it stands in for any other tile, and for a sparse track it is the only one needed.
    const rootEntry = this.use(root);
    if (!rootEntry || rootEntry.stale) this.lacking.push(root);
    const mayServeAll = !rootEntry || (rootEntry.stale && rootEntry.tile.complete);
    const awaitingRoot = mayServeAll && !this.failures.has(keyOf(root));

    return tilesIn(source, Math.min(wantedZoom, root.zoom), view, durationNs).flatMap((address) => {
      const span = spanOfTile(address);
      const found = this.coarser(address, root.zoom);
      const serves = (entry: Entry<T>) => entry.zoom === address.zoom || entry.tile.complete;
      const fresh = found.find((entry) => !entry.stale && serves(entry));
      if (!fresh && !awaitingRoot) this.lacking.push(address);
      const exact = fresh ?? found.find(serves);
      if (exact) return [{ ...span, tile: exact.tile, zoom: exact.zoom }];
      return this.fallbacks(address, found[0]);
    });
  }

  /** Requests what this frame lacked and cancels what has lost its use. Says how the frame stands. */
  endFrame(): { loading: boolean; failure: string | null } {
    const hasOldCopy = (address: TileAddress) => Number(this.entries.has(keyOf(address)));
    const lacking = this.lacking.sort((a, b) => hasOldCopy(a) - hasOldCopy(b));
    this.lacking = [];
    for (const [key, { address, controller }] of this.requests) {
      // A coarser tile is worth waiting for, or nothing would ever arrive during a long zoom.
      const helps = (other: TileAddress) =>
        other.source === address.source &&
        address.zoom >= other.zoom &&
        overlaps(spanOfTile(address), spanOfTile(other));
      if (!lacking.some(helps)) {
        controller.abort();
        this.requests.delete(key);
      }
    }
    let failure: string | null = null;
    for (const address of lacking) {
      const key = keyOf(address);
      if (this.failures.has(key)) failure ??= this.failures.get(key) ?? null;
      else if (!this.requests.has(key) && this.requests.size < MAX_REQUESTS) this.request(address);
    }
    this.evict();
    this.frame += 1;
    return { loading: this.requests.size > 0, failure };
  }

  /** One tile, for a look-up outside drawing. */
  async get(address: TileAddress): Promise<T> {
    const entry = this.use(address);
    return entry && !entry.stale ? entry.tile : this.load(address);
  }

  /** The data has changed. Requests go on, or a slow one would never end while the run grows. */
  invalidate(): void {
    for (const each of [...this.entries.values(), ...this.requests.values()]) each.stale = true;
    this.retry();
  }

  retry(): void {
    this.failures.clear();
    this.onChange();
  }

  cancel(): void {
    for (const { controller } of this.requests.values()) controller.abort();
    this.requests.clear();
  }

  private use(address: TileAddress): Entry<T> | undefined {
    const entry = this.entries.get(keyOf(address));
    if (entry) entry.lastFrame = this.frame;
    return entry;
  }

  /** The tile and those that contain it, finest first. */
  private coarser(address: TileAddress, topZoom: number): Entry<T>[] {
    const { start_ns } = spanOfTile(address);
    const found = [];
    for (let zoom = address.zoom; zoom <= topZoom; zoom++) {
      const entry = this.use(tileAt(address.source, zoom, start_ns));
      if (entry) found.push(entry);
    }
    return found;
  }

  /** Finer tiles left from before a zoom out, with a coarser one in the gaps. */
  private fallbacks(address: TileAddress, coarse: Entry<T> | undefined, levels = 2): TilePart<T>[] {
    if (levels === 0 || address.zoom === 0) {
      return coarse ? [{ ...spanOfTile(address), tile: coarse.tile, zoom: coarse.zoom }] : [];
    }
    return [0, 1].flatMap((half) => {
      const child = { source: address.source, zoom: address.zoom - 1, index: 2 * address.index + half };
      const entry = this.use(child);
      return entry ? this.fallbacks(child, entry, 0) : this.fallbacks(child, coarse, levels - 1);
    });
  }

  private async request(address: TileAddress): Promise<void> {
    const key = keyOf(address);
    const controller = new AbortController();
    const request = { address, controller, stale: false };
    this.requests.set(key, request);
    try {
      const tile = await this.load(address, controller.signal);
      if (controller.signal.aborted) return;
      this.remove(key);
      this.entries.set(key, { tile, zoom: address.zoom, stale: request.stale, lastFrame: this.frame });
      this.size += tile.size + ENTRY_OVERHEAD;
    } catch (error) {
      if (controller.signal.aborted) return;
      this.failures.set(key, error instanceof Error ? error.message : String(error));
    }
    this.requests.delete(key);
    this.onChange();
  }

  private remove(key: string): void {
    const entry = this.entries.get(key);
    if (entry) this.size -= entry.tile.size + ENTRY_OVERHEAD;
    this.entries.delete(key);
  }

  private evict(): void {
    if (this.size <= this.capacity) return;
    for (const [key, entry] of [...this.entries].sort(([, a], [, b]) => a.lastFrame - b.lastFrame)) {
      if (this.size <= 0.8 * this.capacity || entry.lastFrame === this.frame) return;
      this.remove(key);
    }
  }
}
