import { useQuery } from "../../../api/client";
import type { Selection } from "../../../api/queries";
import type { PhaseSizes, SizedStep } from "../../../api/types";
import { ceilingOf, linearAxis, tickText } from "../../../charts/axes";
import { Axes, PlotArea, plotFrame } from "../../../charts/Plot";
import { TipFacts } from "../../../components/Facts";
import { Panel } from "../../../components/Panel";
import { tipProps } from "../../../components/Tooltip";
import { showSpan } from "../../../state/link";
import { counted, formatCount, formatNumber, formatSeconds, joined } from "../../../text/format";
import { phaseTitle } from "../parts";
import type { PhaseProps } from "../usePhase";

const capitalised = (text: string) => text.replace(/^./, (first) => first.toUpperCase());

function Plot({ sizes, widthPx }: { sizes: PhaseSizes; widthPx: number }) {
  const { points, measure } = sizes;
  const totals = points.map(({ total_s }) => total_s);
  const slowest = Math.max(...totals);
  const ceiling = ceilingOf(totals) ?? slowest;
  const frame = plotFrame(linearAxis(points.map(({ size }) => size)), linearAxis([ceiling]), widthPx);
  const top = frame.up.ticks[frame.up.ticks.length - 1];
  const hasRanks = points.some(({ rank }) => rank !== points[0].rank);

  const tip = ({ step, rank, size, total_s, shapes }: SizedStep) => (
    <TipFacts
      title={joined(" · ", [`Step ${step}`, hasRanks && `rank ${rank}`])}
      facts={[
        { label: "Total", value: formatSeconds(total_s) },
        { label: capitalised(measure), value: formatCount(size) },
        { label: "Shapes", value: shapes },
      ]}
      hint="Click or press Enter to open it in the Timeline."
    />
  );

  return (
    <>
      <Axes frame={frame} acrossText={formatCount} upText={(tick) => tickText(tick, "s")} grid />
      {points.map((point) => (
        <button
          key={`${point.rank} ${point.step}`}
          type="button"
          class={point.total_s > top ? "point step-point few" : "point step-point"}
          style={{ left: `${frame.x(point.size)}px`, top: `${frame.y(Math.min(point.total_s, top))}px` }}
          aria-label={`Step ${point.step}`}
          // The bars above are the keyboard's way to the other steps.
          tabIndex={point.total_s === slowest ? 0 : -1}
          onClick={() => showSpan({ start_ns: point.start_ns, end_ns: point.end_ns })}
          {...tipProps(tip(point))}
        />
      ))}
    </>
  );
}

function footer({ points, steps, measure, mean_size, explained_pct }: PhaseSizes): string {
  const totals = points.map(({ total_s }) => total_s);
  const { ticks } = linearAxis([ceilingOf(totals) ?? Math.max(...totals)]);
  return joined(" ", [
    `The timed steps' mean ${measure} is ${formatNumber(mean_size)}.`,
    explained_pct !== null && `It explains ${Math.round(explained_pct)}% of the variance in step time.`,
    points.length < steps && `${formatCount(points.length)} of ${counted(steps, "step")} are drawn.`,
    Math.max(...totals) > ticks[ticks.length - 1] && "Hollow points lie above the chart.",
  ]);
}

function useSizes(selection: Selection, phase: string) {
  const query = useQuery("input_sizes", selection);
  return { query, sizes: query.data?.phases.find((own) => own.phase === phase) };
}

/** Step time against the size of the step's inputs. The Overview has it only where that varies. */
export function SizeChart({ selection, phase }: PhaseProps) {
  const { query, sizes } = useSizes(selection, phase);
  if (!sizes) return null;
  const rows = sizes.points.map(({ step, rank, size, total_s }) => [step, rank, size, total_s]);
  return (
    <Panel
      id={`sizes:${phase}`}
      csv={() => [["step", "rank", sizes.measure, "total_s"], ...rows]}
      title={`${phaseTitle(phase)} time against ${sizes.measure}`}
      subtitle={sizes.where.join("")}
      query={query}
      footer={footer(sizes)}
    >
      <PlotArea empty={false} draw={(widthPx) => <Plot sizes={sizes} widthPx={widthPx} />} />
    </Panel>
  );
}
