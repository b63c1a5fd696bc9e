import type { RunKey } from "../../api/queries";
import { LaunchSelect, NewerLaunch } from "../../components/launches";
import { RunPicker } from "../../components/RunPicker";
import { type Replace, useLaunch } from "../../state/launches";

interface Props {
  number: number;
  runKey: RunKey;
  runs: string[];
  onLaunchId: Replace;
  onReplace: Replace;
}

/** One of the launches that the panels show, and the means to point them all at another. */
export function DashboardRun({ number, runKey, runs, onLaunchId, onReplace }: Props) {
  const polled = useLaunch(runKey, onLaunchId);
  return (
    <div class="dashboard-run">
      <RunPicker
        label={`Run ${number}`}
        runs={runs}
        chosen={runKey.run}
        onChoose={(run) => run !== runKey.run && onReplace(runKey, { run })}
      />
      {polled.data && (
        <LaunchSelect
          label="Its launch"
          run={polled.data}
          onChange={(launch) => onReplace(runKey, { ...runKey, launch })}
        />
      )}
      <NewerLaunch runKey={runKey} polled={polled} onShow={onReplace} />
    </div>
  );
}
