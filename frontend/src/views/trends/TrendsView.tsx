import { useContext, useEffect } from "preact/hooks";
import { useQueries } from "../../api/client";
import type { RunKey } from "../../api/queries";
import type { RunInfo, TrendSeries } from "../../api/types";
import { Button } from "../../components/buttons";
import { Segments, Select } from "../../components/controls";
import { NewerLaunch } from "../../components/launches";
import { Swatch } from "../../components/Name";
import { NoticeList } from "../../components/Notices";
import { Panel, Showing } from "../../components/Panel";
import { RunPicker } from "../../components/RunPicker";
import { RUN_COLOURS } from "../../page/colours";
import { useNeighbour } from "../../state/baseline";
import { trendKeys, trendRuns, useLaunch } from "../../state/launches";
import { adjust, navigate } from "../../state/link";
import { Pinned, useLink, useSelection } from "../../state/pinned";
import type { View } from "../../state/viewList";
import { Drift } from "./Drift";
import { FIRST_SERIES, findSeries, seriesKey } from "./series";
import { type Line, TrendChart } from "./TrendChart";
import styles from "./trends.css";

const OPENS = [
  { value: "typical" as const, text: "Typical step" },
  { value: "slowest" as const, text: "Slowest step" },
];

function optionText({ kind, name, role, domain }: TrendSeries): string {
  const own = role === "primitive" ? `${name} (${domain})` : name.slice(0, 80);
  return kind === "step" ? own : `${kind[0].toUpperCase()}${kind.slice(1)}: ${own}`;
}

function OtherLaunch({ runKey }: { runKey: RunKey }) {
  return <NewerLaunch runKey={runKey} polled={useLaunch(runKey)} />;
}

function TrendsView({ run }: { run: RunInfo }) {
  const keys = useLink();
  const { launch, rank, phase: chosenPhase } = useSelection();
  const { isKnown, neighbour, runs: names } = useNeighbour(run.name);
  const isOnDashboard = useContext(Pinned);
  // Named in the address at once, so that the link keeps its meaning when more runs appear.
  useEffect(() => {
    if (keys.trend_runs !== undefined || !isKnown || isOnDashboard) return;
    adjust(trendKeys(neighbour === undefined ? [] : [{ run: run.name, launch }, { run: neighbour }]));
  });

  const others = trendRuns(keys).filter((other) => other.run !== run.name);
  const shown = [{ run: run.name, launch, rank }, ...others];
  const queries = useQueries("trends", shown);
  const colourAt = (index: number) => RUN_COLOURS[index % RUN_COLOURS.length];
  const setOthers = (runs: RunKey[]) => navigate(trendKeys(runs));

  const phases = queries
    .flatMap(({ data }) => data?.phases ?? [])
    .filter(({ phase }) => (chosenPhase ?? phase) === phase);
  const options = new Map(
    phases.flatMap(({ series }) => series.map((each) => [seriesKey(each), optionText(each)])),
  );
  const figure = options.has(keys.trend ?? "") ? (keys.trend ?? "") : FIRST_SERIES;
  const opens = keys.trend_opens === "slowest" ? "slowest" : "typical";
  const linesOf = (name: string): Line[] =>
    shown.flatMap((key, index) => {
      const phase = queries[index].data?.phases.find((each) => each.phase === name);
      const series = phase && findSeries(phase, figure);
      return phase && series ? [{ key, colour: colourAt(index), phase, series }] : [];
    });
  const ownPhases = queries[0].data?.phases.filter((each) => phases.includes(each)) ?? [];
  const own = ownPhases.find(({ phase }) => phase === keys.drift_phase) ?? ownPhases.at(0);
  const problems = queries.flatMap(({ data, error }, index) => {
    const text =
      error ??
      (data?.phases.length === 0 &&
        `${shown[index].run} has no epochs with steps. Loop over \`prof.epochs\`.`);
    return text ? [{ code: "no-trend", severity: "warning" as const, text }] : [];
  });

  return (
    <>
      <div class="view-controls">
        {options.size > 0 && (
          <Select
            label="Figure"
            value={figure}
            options={[...options].map(([value, text]) => ({ value, text }))}
            onChange={(trend) => navigate({ trend })}
          />
        )}
        <RunPicker
          label="Add a run"
          runs={names.filter((name) => !shown.some((key) => key.run === name))}
          chosen=""
          onChoose={(name) => setOthers([...others, { run: name }])}
        />
        {others.map(({ run: name }, index) => (
          <Button
            key={name}
            class="name"
            aria-label={`Remove ${name}`}
            onClick={() => setOthers(others.filter((other) => other.run !== name))}
          >
            <Swatch colour={colourAt(index + 1)} />
            <bdi>{name}</bdi> ×
          </Button>
        ))}
        <div class="field">
          <span class="muted">A click opens the</span>
          <Segments
            label="A click opens"
            value={opens}
            options={OPENS}
            onChange={(trend_opens) => navigate({ trend_opens })}
          />
        </div>
      </div>
      {others.map((key) => (
        <OtherLaunch key={key.run} runKey={key} />
      ))}
      <div class="panels">
        <NoticeList notices={problems} />
        {queries.some(({ loading, data }) => loading && !data) && (
          <Panel title="Trends" query={{ loading: true, data: undefined, error: undefined }} />
        )}
        <Showing what="figure" keys={{ trend: figure }}>
          <div class="panel-columns">
            {[...new Set(phases.map(({ phase }) => phase))].map((phase) => (
              <TrendChart key={phase} phase={phase} lines={linesOf(phase)} opens={opens} />
            ))}
          </div>
        </Showing>
        {own && (
          <Showing what="phase" keys={{ drift_phase: own.phase }}>
            <Drift runKey={shown[0]} phase={own} kind={keys.drift} opens={opens} />
          </Showing>
        )}
      </div>
    </>
  );
}

export const view: View = {
  key: "trends",
  label: "Trends",
  Component: TrendsView,
  pinnedKeys: /^(trend|drift)/,
  styles,
};
