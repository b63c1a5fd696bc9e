import { useMemo } from "preact/hooks";
import { report, useQuery } from "../../../api/client";
import type { StepSeries } from "../../../api/types";
import { ceilingOf } from "../../../charts/axes";
import { BarChart } from "../../../charts/bars/BarChart";
import { type Bars, barRows } from "../../../charts/bars/barPlot";
import { TipFacts } from "../../../components/Facts";
import { Panel } from "../../../components/Panel";
import { themeColours } from "../../../page/theme";
import { showSpan } from "../../../state/link";
import { counted, formatCount, formatNumber, formatSeconds, joined } from "../../../text/format";
import { type Parts, partFacts, phaseTitle, stacksOf, stepFlags, totalOf } from "../parts";
import { NO_STEPS, type PhaseProps, stepKeys, usePhase } from "../usePhase";
import { barAt, epochSections, phaseOfCurve, valuesAtBars } from "./series";

const hasRanks = ({ rank }: StepSeries) => rank.some((value) => value !== rank[0]);

type TipProps = { series: StepSeries; bars: Bars; index: number; parts: Parts };

function StepTip({ series, bars, index, parts }: TipProps) {
  const epoch = series.epoch[index];
  const place = [epoch !== null && `epoch ${epoch}`, hasRanks(series) && `rank ${series.rank[index]}`];
  const flags = stepFlags(series.described[index], series.compile_s[index]);
  const losses = (bars.lines ?? []).filter(({ values }) => values[index] !== null);
  return (
    <TipFacts
      title={[`Step ${series.step[index]}`, ...place.filter(Boolean), ...flags].join(" · ")}
      facts={[
        { label: "Total", value: formatSeconds(totalOf(parts)) },
        ...partFacts(parts, totalOf(parts)),
        ...losses.map(({ label, values }) => ({ label, value: formatNumber(values[index]) })),
      ]}
      hint="Click or press Enter to select it and open it in the Timeline."
    />
  );
}

function caption(series: StepSeries, { ceiling }: Bars, totals_s: number[]): string {
  const cut = ceiling === undefined ? 0 : totals_s.filter((total) => total > ceiling).length;
  const slowest = totals_s.reduce((a, b) => Math.max(a, b), 0);
  const described = [...new Set(series.step.filter((_, i) => series.described[i]))];
  return joined(" · ", [
    series.stride > 1 && `each bar is the slowest of ${formatCount(series.stride)} steps`,
    hasRanks(series) && "all ranks, in time order",
    described.length > 0 &&
      `noting shapes slowed ${described.length > 1 ? "steps" : "step"} ${described.join(", ")}`,
    cut > 0 && `▲ ${counted(cut, "bar")} cut off, up to ${formatSeconds(slowest)}`,
  ]);
}

/** Every step of one phase, with the loss that was logged meanwhile. */
export function StepChart(props: PhaseProps) {
  const { query, overview } = usePhase(props);
  const key = { run: props.selection.run, launch: props.selection.launch };
  const loss = useQuery("loss", key);
  const phases = useQuery("run", key).data?.phases;
  const colours = themeColours();
  const series = overview?.series;
  const parts = useMemo(
    () => overview?.series.step.map((_, i) => barAt(overview.series, i, overview.is_serving)) ?? [],
    [overview],
  );

  const bars = useMemo((): Bars | undefined => {
    if (!series?.step.length) return undefined;
    const lineColours = [colours.text, colours.error, colours.muted];
    const lines = (loss.data?.curves ?? [])
      .filter(({ tag }) => phases && phaseOfCurve(tag, phases) === props.phase)
      .map((curve) => ({ label: curve.tag, values: valuesAtBars(curve, series) }))
      .filter(({ values }) => values.some((value) => value !== null))
      .map((line, i) => ({ ...line, colour: lineColours[i % lineColours.length] }));
    return {
      labels: series.step.map(String),
      unit: "s",
      stacks: stacksOf(parts),
      lines,
      sections: epochSections(series),
      ceiling: ceilingOf(parts.map(totalOf)),
    };
  }, [series, loss.data, phases, colours]);

  function open(series: StepSeries, index: number) {
    const [step, rank] = [series.step[index], series.rank[index]];
    // A report holds the tables of only a few steps.
    const isHeld = !report || overview?.slowest_steps.some((own) => own.step === step && own.rank === rank);
    const keys = { ...stepKeys(props, step), ...(hasRanks(series) && { rank }) };
    showSpan({ start_ns: series.start_ns[index], end_ns: series.end_ns[index] }, isHeld ? keys : {});
  }

  const title = `${phaseTitle(props.phase)}s, one by one`;
  return (
    <Panel
      id={`steps:${props.phase}`}
      csv={bars && (() => barRows("step", bars))}
      title={title}
      subtitle={series && bars && caption(series, bars, parts.map(totalOf))}
      query={query}
      footer={loss.error && `The loss could not be read. ${loss.error}`}
    >
      {series && bars ? (
        <BarChart
          label={title}
          bars={bars}
          tip={(index) => <StepTip series={series} bars={bars} index={index} parts={parts[index]} />}
          onOpen={(index) => open(series, index)}
        />
      ) : (
        <p class="empty">{NO_STEPS}</p>
      )}
    </Panel>
  );
}
