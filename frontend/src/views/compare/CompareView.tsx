import { useEffect } from "preact/hooks";
import { useQuery } from "../../api/client";
import type { Comparison, RunInfo } from "../../api/types";
import { Headline } from "../../components/Headline";
import { NoticeList } from "../../components/Notices";
import { Panel } from "../../components/Panel";
import { baselineKeys, defaultPair, readBaseline, useSides } from "../../state/baseline";
import { adjust, navigate } from "../../state/link";
import { useLink, useSelection } from "../../state/pinned";
import { useRun, useRuns } from "../../state/polling";
import type { View } from "../../state/viewList";
import { BaselineBar } from "./BaselineBar";
import styles from "./compare.css";
import { DiffFlame } from "./DiffFlame";
import { Evidence } from "./Evidence";
import { differenceRows, ExactChanges, SideBySide } from "./SideBySide";
import { TypicalSteps } from "./TypicalSteps";
import { Waterfall } from "./Waterfall";

function Details({ comparison }: { comparison: Comparison }) {
  const named = comparison.causes.filter(({ kind }) => kind === "code");
  const chosen = useLink().cause;
  const cause = named.find(({ id }) => id === chosen) ?? named.at(0);
  const steps = cause?.steps ?? comparison.steps;
  const { setup, hardware } = comparison;
  return (
    <>
      <div class="panel-row">
        <Waterfall
          comparison={comparison}
          chosen={cause}
          onChoose={({ id }) => navigate({ cause: id, within: undefined })}
        />
        {cause && <Evidence comparison={comparison} cause={cause} />}
      </div>
      {steps && <TypicalSteps comparison={comparison} steps={steps} cause={cause} />}
      <DiffFlame comparison={comparison} />
      <ExactChanges comparison={comparison} />
      <div class="panel-columns">
        <Panel id="hardware" title="Hardware" csv={() => differenceRows(comparison, hardware)}>
          {hardware.length ? (
            <SideBySide comparison={comparison} label="Hardware" differences={hardware} />
          ) : (
            <p class="empty">Neither side has hardware figures. The Hardware view says how to get them.</p>
          )}
        </Panel>
        <Panel id="setup" title="Set-up that differs" csv={() => differenceRows(comparison, setup)}>
          {setup.length ? (
            <SideBySide comparison={comparison} label="Set-up that differs" differences={setup} />
          ) : (
            <p class="empty">Nothing, among what was recorded.</p>
          )}
        </Panel>
      </div>
    </>
  );
}

function Compared({ runs }: { runs: string[] }) {
  const { first, second } = useSides();
  const base = useRun({ run: first.run, launch: first.launch });
  const isSame = (["run", "launch", "epoch", "rank"] as const).every((key) => first[key] === second[key]);
  const isItself = isSame && (first.phase ?? second.phase) === (second.phase ?? first.phase);
  const query = useQuery("compare", isItself ? null : { ...second, ...baselineKeys(first) });
  const comparison = query.data;
  return (
    <>
      <BaselineBar runs={runs} info={base.data} />
      <div class="panels">
        <Panel
          id={comparison && "headline"}
          title="What changed"
          subtitle={base.progress?.text}
          query={query}
        >
          {isItself && (
            <p class="empty">Both sides are the same. Choose another run, epoch or rank for either.</p>
          )}
          {comparison && <Headline comparison={comparison} />}
          {comparison && <NoticeList notices={comparison.notices} />}
        </Panel>
        {comparison && <Details comparison={comparison} />}
      </div>
    </>
  );
}

function CompareView({ run }: { run: RunInfo }) {
  const { data: listed, names: runs } = useRuns();
  const first = readBaseline(useLink());
  const selection = useSelection();
  // Named in the address at once, so that the link keeps its meaning when more runs appear.
  useEffect(() => {
    if (first || !listed || (listed.scanning && runs.length < 2)) return;
    const other = defaultPair(run.name, runs)?.find((name) => name !== run.name);
    const opening = {
      run: run.name,
      launch: selection.launch,
      epoch: run.epochs.length > 1 ? run.epochs[0] : undefined,
    };
    adjust({ ...baselineKeys(other === undefined ? opening : { run: other }) });
  }, [first === undefined, listed]);
  return first ? <Compared runs={runs} /> : <p class="empty waiting">Loading…</p>;
}

export const view: View = {
  key: "compare",
  label: "Compare",
  Component: CompareView,
  pinnedKeys: /^(base_|cause$|frame$|within$)/,
  styles,
};
