import type { ComponentChildren } from "preact";
import type { Hardware, HardwareMetric, HardwareRow } from "../../api/types";
import { linearAxis, logAxis, metricAxis, tickText } from "../../charts/axes";
import { PlotArea, plotFrame } from "../../charts/Plot";
import { TipFacts } from "../../components/Facts";
import { Panel } from "../../components/Panel";
import { counted, formatCount, formatValue } from "../../text/format";
import { COSTS, doubtAbout, figureOf, figureText } from "./figures";
import { Points } from "./Points";

interface Props {
  hardware: Hardware;
  gauge: HardwareMetric;
  chosen?: HardwareRow;
  actions?: ComponentChildren;
}

const MOST_POINTS = 80;

function Plot({ hardware, gauge, chosen, rows, widthPx }: Props & { rows: HardwareRow[]; widthPx: number }) {
  const cost = COSTS[hardware.cost];
  const costOf = (row: HardwareRow) => cost.of(row) ?? 0;
  const valueIn = (row: HardwareRow) => figureOf(row, gauge.key) ?? 0;
  const across = logAxis(rows.map(costOf));
  const up = (gauge.unit === "%" ? linearAxis : metricAxis)([...rows.map(valueIn), gauge.threshold ?? 0]);
  const frame = plotFrame(across, up, widthPx);
  const { x, y, startPx, endPx } = frame;

  function tip(row: HardwareRow) {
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
    >
      {gauge.threshold !== null && (
        <line class="limit" x1={startPx} x2={endPx} y1={y(gauge.threshold)} y2={y(gauge.threshold)} />
      )}
    </Points>
  );
}

export function Scatter(props: Props) {
  const { hardware, gauge, chosen } = props;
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
      <PlotArea
        empty={rows.length === 0 && "No row has both figures."}
        draw={(widthPx) => <Plot {...props} rows={rows} widthPx={widthPx} />}
      />
    </Panel>
  );
}
