/** Rows as labelled points on two axes. */

import type { ComponentChildren } from "preact";
import type { Subject } from "../../api/types";
import { colourOf } from "../../colours";
import { explained } from "../../components/Tooltip";
import { type Axis, LABEL_GAP_PX, labelSides } from "./scatterLayout";

const [HEIGHT_PX, LEFT_PX, RIGHT_PX, TOP_PX, BOTTOM_PX] = [300, 72, 32, 14, 274];
const MOST_LABELS = 20;
const LONGEST_LABEL = 32;

export function plotFrame(across: Axis, up: Axis, widthPx: number) {
  const endPx = widthPx - RIGHT_PX;
  const x = (value: number) => LEFT_PX + across.place(value) * (endPx - LEFT_PX);
  const y = (value: number) => BOTTOM_PX - up.place(value) * (BOTTOM_PX - TOP_PX);
  return { across, up, widthPx, startPx: LEFT_PX, endPx, x, y };
}

interface Props {
  frame: ReturnType<typeof plotFrame>;
  points: { row: Subject; xPx: number; yPx: number }[];
  chosen?: Subject;
  acrossText(tick: number): string;
  upText(tick: number): string;
  isHollow(row: Subject): boolean;
  tip(row: Subject): ComponentChildren;
  onSubject(subject: Subject): void;
  /** Drawn under the points. */
  children?: ComponentChildren;
}

function shortened(name: string): string {
  return name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 1)}…` : name;
}

export function Points({ frame: { across, up, widthPx, endPx, x, y }, chosen, ...props }: Props) {
  const points = props.points.map((point) => ({ ...point, text: shortened(point.row.name) }));
  const sides = labelSides(points, LEFT_PX, widthPx).slice(0, MOST_LABELS);
  return (
    <>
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
            <line y1={TOP_PX} y2={BOTTOM_PX} />
            <text y={BOTTOM_PX + 18} text-anchor="middle">
              {props.acrossText(tick)}
            </text>
          </g>
        ))}
        {props.children}
        {points.map(
          ({ row, xPx, yPx, text }, i) =>
            sides[i] && (
              <text
                key={row.id}
                class="point-label"
                x={xPx + (sides[i] === "right" ? LABEL_GAP_PX : -LABEL_GAP_PX)}
                y={yPx}
                dy="0.35em"
                text-anchor={sides[i] === "right" ? "start" : "end"}
              >
                {text}
              </text>
            ),
        )}
      </svg>
      {points.map(({ row, xPx, yPx }, i) => (
        <button
          key={row.id}
          type="button"
          class={props.isHollow(row) ? "point few" : "point"}
          style={{ left: `${xPx}px`, top: `${yPx}px`, color: colourOf(row), zIndex: points.length - i }}
          aria-label={row.name}
          aria-pressed={row === chosen}
          // The heat map is the keyboard's way to the other rows.
          tabIndex={i === 0 ? 0 : -1}
          onClick={() => props.onSubject(row)}
          {...explained(props.tip(row))}
        />
      ))}
    </>
  );
}
