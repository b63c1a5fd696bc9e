import type { CounterTrack, Span } from "../../../api/types";
import { colourOf } from "../../../page/colours";
import { formatValue } from "../../../text/format";
import type { Segment } from "../tiles/counters";
import { xAt } from "../viewport";
import type { Surface } from "./surface";

const HEADROOM_PX = 5;

export function formatCounter(value: number | null, { unit }: CounterTrack): string {
  if (value === null) return "not measured";
  if (unit === "bytes" || unit === "s" || unit === "%" || unit === "Hz" || unit === "count") {
    return formatValue(value, unit);
  }
  return `${formatValue(value, "")} ${unit}`.trim();
}

/** An area up from zero, on one scale for the whole run. Where the value is unknown there is not even a line. */
export function paintCounter(
  { context, width, px, hairline }: Surface,
  view: Span,
  counter: CounterTrack,
  segments: Segment[],
  topPx: number,
  heightPx: number,
): void {
  const low = Math.min(counter.min, 0);
  const range = Math.max(counter.max, 0) - low || 1;
  const yOf = (value: number) =>
    px(topPx + heightPx - 3 - ((value - low) / range) * (heightPx - 3 - HEADROOM_PX));
  const colour = colourOf({ name: counter.name, role: null });
  const zero = yOf(0);
  const paintLevel = (value: number | null, left: number, right: number) => {
    if (value === null || right <= left) return;
    const y = yOf(value);
    context.globalAlpha = 0.5;
    context.fillRect(left, Math.min(y, zero), right - left, Math.abs(zero - y));
    context.globalAlpha = 1;
    context.fillRect(left, y, right - left, 2 * hairline);
  };

  context.fillStyle = colour;
  for (const { start_ns, end_ns, peak, value } of segments) {
    const left = Math.round(xAt(view, width, start_ns));
    const right = Math.round(xAt(view, width, end_ns));
    const peakRight = peak === value ? left : Math.max(left + 1, Math.min(left + px(2), right));
    paintLevel(peak, left, peakRight);
    paintLevel(value, peakRight, right);
  }
}
