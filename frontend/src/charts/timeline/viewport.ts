/** The stretch of time in view, and the ways in which it moves. Its ends need not be whole nanoseconds. */

import type { Span } from "../../api/types";

const MIN_LENGTH_NS = 50;
const MARGIN = 0.01;
const MARK_SURROUNDINGS_NS = 1_000_000;

export const lengthNs = (span: Span): number => span.end_ns - span.start_ns;
export const middleNs = (span: Span): number => (span.start_ns + span.end_ns) / 2;
export const overlaps = (a: Span, b: Span): boolean => a.start_ns <= b.end_ns && b.start_ns <= a.end_ns;
export const sameSpan = (a: Span, b: Span): boolean => a.start_ns === b.start_ns && a.end_ns === b.end_ns;

export function xAt(view: Span, widthPx: number, timeNs: number): number {
  return ((timeNs - view.start_ns) / lengthNs(view)) * widthPx;
}

export function timeAt(view: Span, widthPx: number, xPx: number): number {
  return view.start_ns + (xPx / widthPx) * lengthNs(view);
}

export function around(centreNs: number, spanNs: number): Span {
  return { start_ns: centreNs - spanNs / 2, end_ns: centreNs + spanNs / 2 };
}

/** How far the view may go: the run, and a margin so that its first and last slices can be seen to end. */
export function boundsOf(durationNs: number): Span {
  return around(durationNs / 2, Math.max(durationNs * (1 + 2 * MARGIN), MIN_LENGTH_NS));
}

function allowedLength(wantedNs: number, bounds: Span): number {
  return Math.min(Math.max(wantedNs, MIN_LENGTH_NS), lengthNs(bounds));
}

export function clamp(view: Span, bounds: Span): Span {
  const length = allowedLength(lengthNs(view), bounds);
  if (length === lengthNs(view) && view.start_ns >= bounds.start_ns && view.end_ns <= bounds.end_ns)
    return view;
  const start_ns = Math.max(bounds.start_ns, Math.min(middleNs(view) - length / 2, bounds.end_ns - length));
  return { start_ns, end_ns: start_ns + length };
}

/** Multiplies the length by `factor`. The time at `anchor`, a fraction of the width, stays in its place. */
export function zoom(view: Span, factor: number, anchor: number, bounds: Span): Span {
  const length = allowedLength(lengthNs(view) * factor, bounds);
  const start_ns = view.start_ns + anchor * (lengthNs(view) - length);
  return clamp({ start_ns, end_ns: start_ns + length }, bounds);
}

export function pan(view: Span, widths: number, bounds: Span): Span {
  return clamp(around(middleNs(view) + widths * lengthNs(view), lengthNs(view)), bounds);
}

/** A view that the span nearly fills. */
export function frame(span: Span, fill = 0.9): Span {
  return around(middleNs(span), lengthNs(span) > 0 ? lengthNs(span) / fill : MARK_SURROUNDINGS_NS);
}

/** Moves as little as lets the slice be seen, and zooms in only if it would be too thin to read. */
export function reveal(view: Span, slice: Span): Span {
  const share = lengthNs(slice) / lengthNs(view);
  if (share > 0 && share < 0.004) return frame(slice, 0.15);
  if (share > 0.9) {
    const seenNs = Math.min(view.end_ns, slice.end_ns) - Math.max(view.start_ns, slice.start_ns);
    return seenNs > lengthNs(view) / 4 ? view : frame(slice);
  }
  const inside = slice.start_ns >= view.start_ns && slice.end_ns <= view.end_ns;
  return inside ? view : around(middleNs(slice), lengthNs(view));
}

/** The view part of the way to another. The length changes geometrically, which the eye takes for a steady zoom. */
export function between(from: Span, to: Span, progress: number): Span {
  const ratio = lengthNs(to) / lengthNs(from);
  const scale = ratio ** progress;
  const travelled = Math.abs(ratio - 1) < 1e-6 ? progress : (scale - 1) / (ratio - 1);
  return around(middleNs(from) + travelled * (middleNs(to) - middleNs(from)), lengthNs(from) * scale);
}
