/** The timeline's part of a link. A value that cannot be read counts as absent. */

import type { SliceRef, Span } from "../api/types";

export type SliceKey = Pick<SliceRef, "track" | "depth" | "start_ns">;

export interface TimeRange extends Span {
  /** Null is every track shown. */
  tracks: number[] | null;
}

export function readView(from: string | undefined, to: string | undefined): Span | null {
  if (!from || !to) return null;
  const view = { start_ns: Number(from), end_ns: Number(to) };
  return Number.isFinite(view.end_ns - view.start_ns) && view.end_ns >= view.start_ns ? view : null;
}

export function writeView(view: Span): { from: string; to: string } {
  return { from: String(Math.round(view.start_ns)), to: String(Math.round(view.end_ns)) };
}

export function readSlice(text: string | undefined): SliceKey | null {
  const parts = /^(\d+):(\d+):(\d+)$/.exec(text ?? "");
  return parts && { track: Number(parts[1]), depth: Number(parts[2]), start_ns: Number(parts[3]) };
}

export function writeSlice({ track, depth, start_ns }: SliceKey): string {
  return `${track}:${depth}:${start_ns}`;
}

export function readRange(text: string | undefined): TimeRange | null {
  const parts = /^(\d+):(\d+)(?::(\d+(?:,\d+)*))?$/.exec(text ?? "");
  if (!parts || Number(parts[1]) >= Number(parts[2])) return null;
  return {
    start_ns: Number(parts[1]),
    end_ns: Number(parts[2]),
    tracks: parts[3]?.split(",").map(Number) ?? null,
  };
}

export function writeRange({ start_ns, end_ns, tracks }: TimeRange): string {
  return `${start_ns}:${end_ns}${tracks ? `:${tracks.join(",")}` : ""}`;
}

export function readFolded(text: string | undefined): Set<string> {
  return new Set(text ? text.split(",") : []);
}
