import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import type { Gauge, Hardware, Subject } from "../../api/types";
import { colourOf } from "../../colours";
import { tickText } from "../../components/barPlot";
import { TipFacts } from "../../components/Facts";
import { Panel } from "../../components/Panel";
import { explained, useTipCleanup } from "../../components/Tooltip";
import { useWidth } from "../../components/useWidth";
import { counted, formatCount, formatValue } from "../../format";
import { COSTS, doubtAbout, figureOf, figureText } from "./figures";
import { LABEL_GAP_PX, labelSides, linearAxis, logAxis, metricAxis } from "./scatterLayout";

interface Props {
  hardware: Hardware;
  gauge: Gauge;
  chosen?: Subject;
  actions?: ComponentChildren;
  onSubject(subject: Subject): void;
}

const [HEIGHT_PX, LEFT_PX, RIGHT_PX, TOP_PX, BOTTOM_PX] = [300, 72, 32, 14, 274];
const MOST_POINTS = 80;
const MOST_LABELS = 20;
const LONGEST_LABEL = 32;

function shortened(name: string): string {
  return name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 1)}…` : name;
}

function Plot({
  hardware,
  gauge,
  chosen,
  onSubject,
  rows,
  widthPx,
}: Props & { rows: Subject[]; widthPx: number }) {
  const cost = COSTS[hardware.cost];
  const costOf = (row: Subject) => cost.of(row) ?? 0;
  const valueIn = (row: Subject) => figureOf(row, gauge.key) ?? 0;
  const across = logAxis(rows.map(costOf));
  const up = (gauge.unit === "%" ? linearAxis : metricAxis)([...rows.map(valueIn), gauge.threshold ?? 0]);
  const endPx = widthPx - RIGHT_PX;
  const x = (value: number) => LEFT_PX + across.place(value) * (endPx - LEFT_PX);
  const y = (value: number) => BOTTOM_PX - up.place(value) * (BOTTOM_PX - TOP_PX);
  const points = rows.map((row) => ({
    row,
    xPx: x(costOf(row)),
    yPx: y(valueIn(row)),
    text: shortened(row.name),
  }));
  const sides = labelSides(points, LEFT_PX, widthPx).slice(0, MOST_LABELS);

  function tip(row: Subject) {
    const facts = [
      { label: cost.label, value: formatValue(cost.of(row), cost.unit) },
      { label: gauge.label, value: figureText(row, gauge) },
    ];
    return <TipFacts title={row.name} facts={facts} hint={doubtAbout(row, gauge.key)} />;
  }

  return (
    <>
      <svg width={widthPx} height={HEIGHT_PX} aria-hidden="true">
        {up.ticks.map((tick) => (
          <g key={tick} transform={`translate(0 ${y(tick)})`}>
            <line x1={LEFT_PX} x2={endPx} />
            <text x={LEFT_PX - 8} dy="0.35em" text-anchor="end">
              {tickText(tick, gauge.unit)}
            </text>
          </g>
        ))}
        {across.ticks.map((tick) => (
          <g key={tick} transform={`translate(${x(tick)} 0)`}>
            <line y1={TOP_PX} y2={BOTTOM_PX} />
            <text y={BOTTOM_PX + 18} text-anchor="middle">
              {cost.unit === "s" && tick > 100 ? `${formatCount(tick)} s` : tickText(tick, cost.unit)}
            </text>
          </g>
        ))}
        {gauge.threshold !== null && (
          <line class="limit" x1={LEFT_PX} x2={endPx} y1={y(gauge.threshold)} y2={y(gauge.threshold)} />
        )}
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
          class={row.few_samples ? "point few" : "point"}
          style={{ left: `${xPx}px`, top: `${yPx}px`, color: colourOf(row), zIndex: points.length - i }}
          aria-label={row.name}
          aria-pressed={row === chosen}
          // The heat map is the keyboard's way to the other rows.
          tabIndex={i === 0 ? 0 : -1}
          onClick={() => onSubject(row)}
          {...explained(tip(row))}
        />
      ))}
    </>
  );
}

export function Scatter(props: Props) {
  const { hardware, gauge, chosen } = props;
  const element = useRef<HTMLDivElement>(null);
  const widthPx = useWidth(element);
  useTipCleanup();
  const cost = COSTS[hardware.cost];
  const known = hardware.rows.filter((row) => cost.of(row) && figureOf(row, gauge.key) !== null);
  const reliable = known.filter((row) => !row.few_samples);
  const others = (reliable.length ? reliable : known).filter((row) => row !== chosen).slice(0, MOST_POINTS);
  const rows = [...known.filter((row) => row === chosen), ...others];
  const leftOut = hardware.rows.length - rows.length;
  const notes = [
    gauge.threshold !== null &&
      "Costly and above the dashed threshold, at the top right, is worth fixing first.",
    rows.some((row) => row.few_samples) && "Hollow points have too few samples.",
    leftOut > 0 && `Not drawn: ${counted(leftOut, "row")} with little cost, few samples or no such figure.`,
  ].filter(Boolean);

  return (
    <Panel
      title={`${gauge.label} against ${cost.label.replace(/^(?!CPU)./, (first) => first.toLowerCase())}`}
      actions={props.actions}
      footer={notes.join(" ")}
    >
      <div ref={element} class="scatter" style={{ height: `${HEIGHT_PX}px` }}>
        {rows.length === 0 && <p class="empty">No row has both figures.</p>}
        {rows.length > 0 && widthPx > 0 && <Plot {...props} rows={rows} widthPx={widthPx} />}
      </div>
    </Panel>
  );
}
