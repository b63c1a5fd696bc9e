import { useEffect } from "preact/hooks";
import { useQueries } from "../../api/client";
import type { RunInfo, TrendSeries } from "../../api/types";
import { Button } from "../../components/buttons";
import { Segments, Select } from "../../components/controls";
import { Swatch } from "../../components/Name";
import { NoticeList } from "../../components/Notices";
import { Panel } from "../../components/Panel";
import { RunPicker } from "../../components/RunPicker";
import { RUN_COLOURS } from "../../page/colours";
import { defaultPair } from "../../state/baseline";
import { adjust, navigate } from "../../state/link";
import { useLink, useSelection } from "../../state/pinned";
import { useRuns } from "../../state/polling";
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

function TrendsView({ run }: { run: RunInfo }) {
  const keys = useLink();
  const { launch, rank, phase: chosenPhase } = useSelection();
  const { data: listed, names } = useRuns();
  // Named in the address at once, so that the link keeps its meaning when more runs appear.
  useEffect(() => {
    if (keys.trend_runs !== undefined || !listed || (listed.scanning && names.length < 2)) return;
    adjust({ trend_runs: (defaultPair(run.name, names) ?? []).join("\n") });
  }, [keys.trend_runs, listed]);

  const others = (keys.trend_runs ?? "").split("\n").filter((name) => name && name !== run.name);
  const shown = [{ run: run.name, launch, rank }, ...others.map((name) => ({ run: name }))];
  const queries = useQueries("trends", shown);
  const colourAt = (index: number) => RUN_COLOURS[index % RUN_COLOURS.length];
  const setOthers = (runs: string[]) => navigate({ trend_runs: runs.join("\n") });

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
  const own = queries[0].data?.phases.find((each) => phases.includes(each));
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
          onChoose={(name) => setOthers([...others, name])}
        />
        {others.map((name, index) => (
          <Button
            key={name}
            class="name"
            aria-label={`Remove ${name}`}
            onClick={() => setOthers(others.filter((other) => other !== name))}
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
      <div class="panels">
        <NoticeList notices={problems} />
        {queries.some(({ loading, data }) => loading && !data) && (
          <Panel title="Trends" query={{ loading: true, data: undefined, error: undefined }} />
        )}
        <div class="panel-columns">
          {[...new Set(phases.map(({ phase }) => phase))].map((phase) => (
            <TrendChart key={phase} phase={phase} lines={linesOf(phase)} opens={opens} />
          ))}
        </div>
        {own && <Drift runKey={shown[0]} phase={own} kind={keys.drift} opens={opens} />}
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
