/** Rows as labelled points on two axes. */

import type { ComponentChildren } from "preact";
import type { HardwareRow } from "../../api/types";
import { Axes, type AxesProps } from "../../charts/Plot";
import { tipProps } from "../../components/Tooltip";
import { colourOf } from "../../page/colours";
import { chooseRow } from "./linkState";
import { LABEL_GAP_PX, labelSides } from "./pointLabels";

const MOST_LABELS = 20;
const LONGEST_LABEL = 32;

interface Props extends AxesProps {
  points: { row: HardwareRow; xPx: number; yPx: number }[];
  chosen?: HardwareRow;
  isHollow(row: HardwareRow): boolean;
  tip(row: HardwareRow): ComponentChildren;
}

function shortened(name: string): string {
  return name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 1)}…` : name;
}

export function Points({ frame, chosen, ...props }: Props) {
  const points = props.points.map((point) => ({ ...point, text: shortened(point.row.name) }));
  const sides = labelSides(points, frame.startPx, frame.widthPx).slice(0, MOST_LABELS);
  return (
    <>
      <Axes frame={frame} acrossText={props.acrossText} upText={props.upText} grid>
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
      </Axes>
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
          onClick={() => chooseRow(row)}
          {...tipProps(props.tip(row))}
        />
      ))}
    </>
  );
}
