import { useMemo } from "preact/hooks";
import { useQuery } from "../../api/client";
import type { StepSeries } from "../../api/types";
import { ceilingOf } from "../../charts/axes";
import { BarChart } from "../../charts/bars/BarChart";
import { type Bars, barRows } from "../../charts/bars/barPlot";
import { TipFacts } from "../../components/Facts";
import { Panel } from "../../components/Panel";
import { themeColours } from "../../page/theme";
import { showSpan } from "../../state/link";
import { counted, formatCount, formatNumber, formatSeconds, joined } from "../../text/format";
import { partFacts, phaseTitle, stacksOf } from "./parts";
import { epochSections, partsAt, phaseOfCurve, valuesAtBars } from "./series";
import { NO_STEPS, type PhaseProps, usePhase } from "./usePhase";

const hasRanks = ({ rank }: StepSeries) => rank.some((value) => value !== rank[0]);

function StepTip({ series, bars, index }: { series: StepSeries; bars: Bars; index: number }) {
  const epoch = series.epoch[index];
  const place = [epoch !== null && `epoch ${epoch}`, hasRanks(series) && `rank ${series.rank[index]}`];
  const losses = (bars.lines ?? []).filter(({ values }) => values[index] !== null);
  return (
    <TipFacts
      title={[`Step ${series.step[index]}`, ...place.filter(Boolean)].join(" · ")}
      facts={[
        { label: "Total", value: formatSeconds(series.total_s[index]) },
        ...partFacts(partsAt(series, index), series.total_s[index]),
        ...losses.map(({ label, values }) => ({ label, value: formatNumber(values[index]) })),
      ]}
      hint="Click or press Enter to open it in the Timeline."
    />
  );
}

function caption(series: StepSeries, { ceiling }: Bars): string {
  const cut = ceiling === undefined ? 0 : series.total_s.filter((total) => total > ceiling).length;
  const slowest = series.total_s.reduce((a, b) => Math.max(a, b), 0);
  return joined(" · ", [
    series.stride > 1 && `each bar is the slowest of ${formatCount(series.stride)} steps`,
    hasRanks(series) && "all ranks, in time order",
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
      stacks: stacksOf(series.step.map((_, i) => partsAt(series, i))),
      lines,
      sections: epochSections(series),
      ceiling: ceilingOf(series.total_s),
    };
  }, [series, loss.data, phases, colours]);

  const title = `${phaseTitle(props.phase)}s, one by one`;
  return (
    <Panel
      id={`steps:${props.phase}`}
      csv={bars && (() => barRows("step", bars))}
      title={title}
      subtitle={series && bars && caption(series, bars)}
      query={query}
      footer={loss.error && `The loss could not be read. ${loss.error}`}
    >
      {series && bars ? (
        <BarChart
          label={title}
          bars={bars}
          tip={(index) => <StepTip series={series} bars={bars} index={index} />}
          onOpen={(index) => showSpan({ start_ns: series.start_ns[index], end_ns: series.end_ns[index] })}
        />
      ) : (
        <p class="empty">{NO_STEPS}</p>
      )}
    </Panel>
  );
}
