import { useQuery } from "../../api/client";
import type { Selection } from "../../api/queries";
import type { RunInfo } from "../../api/types";
import { Panel, Showing } from "../../components/Panel";
import { defaultGrouping } from "../../state/groupings";
import { useLink, useSelection } from "../../state/pinned";
import type { View } from "../../state/viewList";
import { Advice } from "./Advice";
import { CompareCard } from "./CompareCard";
import { EpochChart } from "./charts/EpochChart";
import { SizeChart } from "./charts/SizeChart";
import { StepChart } from "./charts/StepChart";
import styles from "./overview.css";
import { Ranks } from "./Ranks";
import { Setup } from "./Setup";
import { StepSplit } from "./StepSplit";
import { Summary } from "./Summary";
import { TopRows } from "./TopRows";
import { NO_STEPS } from "./usePhase";
import { WallClock } from "./WallClock";

/** `lead` is a phase whose split stands above. */
function Steps({ selection, lead }: { selection: Selection; lead?: string }) {
  const query = useQuery("overview", selection);
  const phases = query.data?.phases ?? [];
  const split = phases.filter(({ phase }) => phase !== lead);
  if (phases.length === 0) {
    return (
      <Panel title="Steps" query={query} class="steps-placeholder">
        {query.data && <p class="empty">{NO_STEPS}</p>}
      </Panel>
    );
  }
  return (
    <>
      {split.length > 0 && (
        <div class="panel-columns">
          {split.map(({ phase }) => (
            <StepSplit key={phase} selection={selection} phase={phase} />
          ))}
        </div>
      )}
      {phases.map(({ phase, epochs }) => (
        <div key={phase} class="panel-row">
          <StepChart selection={{ ...selection, step: undefined }} phase={phase} />
          {epochs.length > 1 && <EpochChart selection={selection} phase={phase} />}
        </div>
      ))}
      <div class="panel-columns size-charts">
        {phases.map(({ phase }) => (
          <SizeChart key={phase} selection={selection} phase={phase} />
        ))}
      </div>
    </>
  );
}

function whyNoSteps(run: RunInfo): string {
  if (run.growing) return "No step has been recorded yet.";
  const cause = run.has_timeline
    ? "This run has no steps."
    : "These files hold totals without timestamps, so there are no steps.";
  return `${cause} To see step times, record the training loop with prof.steps(loader, "train").`;
}

function OverviewView({ run }: { run: RunInfo }) {
  const selection = useSelection();
  const { top_by } = useLink();
  const by = run.groupings.find((own) => own === top_by) ?? defaultGrouping(run);
  const [main] = useQuery("overview", run.has_steps ? selection : null).data?.phases ?? [];
  // Whoever serves asks first how long a request takes.
  const served = main?.is_serving ? main.phase : undefined;
  return (
    <div class="panels">
      {served && <StepSplit selection={selection} phase={served} />}
      {run.has_steps && <WallClock selection={selection} hasRanks={run.ranks.length > 1} />}
      <CompareCard run={run} />
      {run.has_steps && selection.step === undefined && <Advice selection={selection} />}
      {run.has_steps && run.ranks.length > 1 && <Ranks selection={selection} />}
      {run.has_steps ? (
        <Steps selection={selection} lead={served} />
      ) : (
        <Summary selection={selection} footer={whyNoSteps(run)} />
      )}
      <div class="panel-row">
        {run.groupings.length > 0 && (
          <Showing what="grouping" keys={{ top_by: by }}>
            <TopRows selection={selection} by={by} />
          </Showing>
        )}
        {run.setup.length > 0 && <Setup selection={selection} />}
      </div>
    </div>
  );
}

export const view: View = { key: "overview", label: "Overview", Component: OverviewView, styles };
