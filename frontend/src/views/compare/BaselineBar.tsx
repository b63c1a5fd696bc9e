import type { RunInfo, Selection } from "../../api/types";
import { Button } from "../../components/buttons";
import { Select } from "../../components/controls";
import { RunPicker } from "../../components/RunPicker";
import { baselineKeys, FRESH_COMPARISON, pairKeys } from "../../state/baseline";
import { navigate } from "../../state/link";

interface Props {
  runs: string[];
  first: Selection;
  second: Selection;
  /** Of the first selection, once it has been read. */
  info: RunInfo | undefined;
}

export function BaselineBar({ runs, first, second, info }: Props) {
  const choose = (selection: Selection) => navigate({ ...FRESH_COMPARISON, ...baselineKeys(selection) });

  function filter(key: "launch" | "epoch" | "phase" | "rank", values: (string | number)[], whole: string) {
    const chosen = first[key];
    if (values.length < 2 && chosen === undefined) return null;
    const absent = chosen === undefined || values.includes(chosen) ? [] : [chosen];
    return (
      <Select
        label={`Its ${key}`}
        value={chosen}
        options={[
          { value: undefined, text: whole },
          ...[...values, ...absent].map((value) => ({ value, text: String(value) })),
        ]}
        onChange={(value) => choose({ ...first, [key]: value })}
      />
    );
  }

  return (
    <div class="view-controls">
      <RunPicker label="Compare with" runs={runs} chosen={first.run} onChoose={(run) => choose({ run })} />
      {info && (
        <>
          {filter(
            "launch",
            info.launches.map(({ launch }) => launch),
            "Newest",
          )}
          {filter("epoch", info.epochs, "All")}
          {filter("phase", info.phases, "The same")}
          {filter("rank", info.ranks, "All")}
        </>
      )}
      <Button onClick={() => navigate(pairKeys(second, first))}>Swap</Button>
    </div>
  );
}
