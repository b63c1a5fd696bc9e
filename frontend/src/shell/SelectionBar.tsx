import type { LaunchInfo, RunInfo } from "../api/types";
import { Select } from "../components/controls";
import { RunPicker } from "../components/RunPicker";
import { navigate, selection } from "../state/link";

type FilterProps = { name: "epoch" | "phase" | "rank"; label: string; values: (string | number)[] };

function SelectionFilter({ name, label, values }: FilterProps) {
  const chosen = selection.value[name];
  const absent = chosen === undefined || values.includes(chosen) ? [] : [chosen];
  if (values.length < (name === "rank" ? 2 : 1) && chosen === undefined) return null;
  return (
    <Select
      label={label}
      value={chosen}
      options={[
        { value: undefined, text: "All" },
        ...values.map((value) => ({ value, text: String(value) })),
        ...absent.map((value) => ({ value, text: `${value} (not in this run)` })),
      ]}
      onChange={(value) => navigate({ [name]: value })}
    />
  );
}

function launchText({ launch, start_unix_s, formats }: LaunchInfo): string {
  if (start_unix_s === null) return `${launch} · ${formats.join(", ")}`;
  const start = new Date(start_unix_s * 1000);
  return `${launch} · ${start.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}`;
}

export function SelectionBar({ runs, run }: { runs: string[]; run: RunInfo | undefined }) {
  return (
    <div class="selection">
      <RunPicker runs={runs} chosen={selection.value.run} onChoose={(name) => navigate({ run: name })} />
      {run && run.launches.length > 1 && (
        <Select
          label="Launch"
          value={run.launch}
          options={run.launches.map((entry) => ({ value: entry.launch, text: launchText(entry) }))}
          onChange={(launch) => navigate({ launch })}
        />
      )}
      {run && (
        <>
          <SelectionFilter name="epoch" label="Epoch" values={run.epochs} />
          <SelectionFilter name="phase" label="Phase" values={run.phases} />
          <SelectionFilter name="rank" label="Rank" values={run.ranks} />
        </>
      )}
    </div>
  );
}
