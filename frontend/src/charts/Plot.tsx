/** The frame of a plot of points on two axes. */

import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { useTipCleanup } from "../components/Tooltip";
import type { Axis } from "./axes";
import { useSize } from "./useSize";

const [HEIGHT_PX, LEFT_PX, RIGHT_PX, TOP_PX, BOTTOM_PX] = [300, 72, 32, 14, 274];

export function plotFrame(across: Axis, up: Axis, widthPx: number) {
  const endPx = widthPx - RIGHT_PX;
  const x = (value: number) => LEFT_PX + across.place(value) * (endPx - LEFT_PX);
  const y = (value: number) => BOTTOM_PX - up.place(value) * (BOTTOM_PX - TOP_PX);
  return { across, up, widthPx, startPx: LEFT_PX, endPx, x, y };
}

/** Shows `empty` if that is given, and otherwise draws once its width is known. */
export function PlotArea({
  empty,
  draw,
}: {
  empty: string | false;
  draw(widthPx: number): ComponentChildren;
}) {
  const element = useRef<HTMLDivElement>(null);
  const { widthPx } = useSize(element);
  useTipCleanup();
  return (
    <div ref={element} class="scatter">
      {empty ? <p class="empty">{empty}</p> : widthPx > 0 && draw(widthPx)}
    </div>
  );
}

export interface AxesProps {
  frame: ReturnType<typeof plotFrame>;
  acrossText(tick: number): string;
  upText(tick: number): string;
  /** SVG, drawn over the grid. */
  children?: ComponentChildren;
}

export function Axes({
  frame: { across, up, widthPx, endPx, x, y },
  ...props
}: AxesProps & { grid?: boolean }) {
  return (
    <svg width={widthPx} height={HEIGHT_PX} aria-hidden="true">
      {up.ticks.map((tick) => (
        <g key={tick} transform={`translate(0 ${y(tick)})`}>
          <line x1={LEFT_PX} x2={endPx} />
          <text x={LEFT_PX - 8} dy="0.35em" text-anchor="end">
            {props.upText(tick)}
          </text>
        </g>
      ))}
      {across.ticks.map((tick) => (
        <g key={tick} transform={`translate(${x(tick)} 0)`}>
          {props.grid && <line y1={TOP_PX} y2={BOTTOM_PX} />}
          <text y={BOTTOM_PX + 18} text-anchor="middle">
            {props.acrossText(tick)}
          </text>
        </g>
      ))}
      {props.children}
    </svg>
  );
}
