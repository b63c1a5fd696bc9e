/** What is painted under and over the lanes: the grid, the axis, outlines and the chosen range. */

import type { Span } from "../../../api/types";
import { TEXT_ON_COLOUR } from "../../../page/colours";
import type { ThemeColours } from "../../../page/theme";
import { formatNs } from "../../../text/format";
import type { TimeAxis } from "../ticks";
import { lengthNs, overlaps, xAt } from "../viewport";
import type { Surface } from "./surface";

export const AXIS_PX = 24;
const OFF_CANVAS = 10;

export interface Frame extends Surface {
  view: Span;
  theme: ThemeColours;
}

export interface Band {
  topPx: number;
  heightPx: number;
}

/** Kept near the canvas: close up, an epoch's ends lie further out than a canvas can count. */
function xOf({ view, width }: Frame, timeNs: number): number {
  return Math.round(Math.min(Math.max(xAt(view, width, timeNs), -OFF_CANVAS), width + OFF_CANVAS));
}

export function paintGrid(frame: Frame, axis: TimeAxis): void {
  frame.context.fillStyle = `${frame.theme.border}80`;
  for (const { timeNs } of axis.ticks)
    frame.context.fillRect(xOf(frame, timeNs), 0, frame.hairline, frame.height);
}

export function paintAxis(frame: Frame, axis: TimeAxis): void {
  const { context, theme, px, width, hairline } = frame;
  context.fillStyle = theme.panel;
  context.fillRect(0, 0, width, px(AXIS_PX));
  context.fillStyle = theme.border;
  context.fillRect(0, px(AXIS_PX) - hairline, width, hairline);
  for (const { timeNs, label } of axis.ticks) {
    const x = xOf(frame, timeNs);
    context.fillStyle = theme.border;
    context.fillRect(x, px(5), hairline, px(AXIS_PX - 5));
    context.fillStyle = theme.muted;
    context.fillText(label, x + px(5), px(AXIS_PX / 2 + 1));
  }
}

export function paintOutline(frame: Frame, span: Span, row: Band, chosen: boolean): void {
  if (!overlaps(span, frame.view)) return;
  const { context, px, hairline } = frame;
  const [start, end] = [xOf(frame, span.start_ns), xOf(frame, span.end_ns)];
  const widening = lengthNs(span) === 0 ? px(7) : end - start < px(4) ? px(2) : 0;
  const ring = (colour: string, outwards: number, thickness: number) => {
    const grown = outwards - thickness / 2;
    context.strokeStyle = colour;
    context.lineWidth = thickness;
    context.strokeRect(
      start - widening - grown,
      px(row.topPx) - grown,
      end - start - hairline + 2 * (widening + grown),
      px(row.heightPx) - hairline + 2 * grown,
    );
  };
  // The inner ring stands out against the slice, and the outer one against a dark page.
  if (chosen) ring(TEXT_ON_COLOUR, 0, hairline);
  ring(frame.theme.text, (chosen ? 2 : 1) * hairline, (chosen ? 2 : 1) * hairline);
}

export function paintRange(frame: Frame, range: Span, bands: Band[]): void {
  const { context, theme, px, hairline } = frame;
  const [left, right] = [xOf(frame, range.start_ns), xOf(frame, range.end_ns)];
  context.fillStyle = `${theme.accent}26`;
  for (const band of bands) context.fillRect(left, px(band.topPx), right - left, px(band.heightPx));
  context.fillStyle = theme.accent;
  for (const x of [left, right]) context.fillRect(x, 0, hairline, frame.height);
}

/** The range's length, in a bar on the axis. */
export function paintRangeLength(frame: Frame, range: Span): void {
  if (!overlaps(range, frame.view)) return;
  const { context, theme, px, width, hairline } = frame;
  const left = Math.max(xOf(frame, range.start_ns), 0);
  const right = Math.min(xOf(frame, range.end_ns) + hairline, width);
  const label = formatNs(lengthNs(range));
  const labelWidth = context.measureText(label).width + px(10);
  const beside = right + labelWidth <= width ? right : left - labelWidth;
  const labelLeft = Math.round(right - left >= labelWidth ? (left + right - labelWidth) / 2 : beside);
  context.fillStyle = theme.panel;
  context.fillRect(labelLeft, 0, labelWidth, px(AXIS_PX) - hairline);
  context.fillRect(left, 0, right - left, px(AXIS_PX) - hairline);
  context.fillStyle = `${theme.accent}59`;
  context.fillRect(left, px(3), right - left, px(AXIS_PX - 3));
  context.fillStyle = theme.text;
  context.fillText(label, labelLeft + px(5), px(AXIS_PX / 2 + 1));
}
