import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import type { Gauge, Hardware, Subject } from "../../api/types";
import { tickText } from "../../components/barPlot";
import { TipFacts } from "../../components/Facts";
import { Panel } from "../../components/Panel";
import { useTipCleanup } from "../../components/Tooltip";
import { useWidth } from "../../components/useWidth";
import { counted, formatCount, formatValue } from "../../format";
import { COSTS, doubtAbout, figureOf, figureText } from "./figures";
import { Points, plotFrame } from "./Points";
import { linearAxis, logAxis, metricAxis } from "./scatterLayout";

interface Props {
  hardware: Hardware;
  gauge: Gauge;
  chosen?: Subject;
  actions?: ComponentChildren;
  onSubject(subject: Subject): void;
}

const MOST_POINTS = 80;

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
  const frame = plotFrame(across, up, widthPx);
  const { x, y, startPx, endPx } = frame;

  function tip(row: Subject) {
    const facts = [
      { label: cost.label, value: formatValue(cost.of(row), cost.unit) },
      { label: gauge.label, value: figureText(row, gauge) },
    ];
    return <TipFacts title={row.name} facts={facts} hint={doubtAbout(row, gauge.key)} />;
  }

  return (
    <Points
      frame={frame}
      points={rows.map((row) => ({ row, xPx: x(costOf(row)), yPx: y(valueIn(row)) }))}
      chosen={chosen}
      acrossText={(tick) =>
        cost.unit === "s" && tick > 100 ? `${formatCount(tick)} s` : tickText(tick, cost.unit)
      }
      upText={(tick) => tickText(tick, gauge.unit)}
      isHollow={(row) => row.few_samples}
      tip={tip}
      onSubject={onSubject}
    >
      {gauge.threshold !== null && (
        <line class="limit" x1={startPx} x2={endPx} y1={y(gauge.threshold)} y2={y(gauge.threshold)} />
      )}
    </Points>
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
      id="scatter"
      title={`${gauge.label} against ${cost.label.replace(/^(?!CPU)./, (first) => first.toLowerCase())}`}
      actions={props.actions}
      footer={notes.join(" ")}
    >
      <div ref={element} class="scatter">
        {rows.length === 0 && <p class="empty">No row has both figures.</p>}
        {rows.length > 0 && widthPx > 0 && <Plot {...props} rows={rows} widthPx={widthPx} />}
      </div>
    </Panel>
  );
}
