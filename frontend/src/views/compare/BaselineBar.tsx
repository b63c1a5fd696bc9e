import type { RunInfo, Selection } from "../../api/types";
import { Select } from "../../components/Select";
import { RunPicker } from "../../shell/RunPicker";
import { navigate } from "../../state/link";
import { baselineKeys, FRESH_COMPARISON, pairKeys } from "./baseline";

interface Props {
  runs: string[];
  first: Selection;
  second: Selection;
  /** Of the first selection, once it has been read. */
  info: RunInfo | undefined;
}

export function BaselineBar({ runs, first, second, info }: Props) {
  const choose = (selection: Selection) => navigate({ ...FRESH_COMPARISON, ...baselineKeys(selection) });

  function narrowing(key: "launch" | "epoch" | "phase" | "rank", values: (string | number)[], whole: string) {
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
    <div class="baseline-bar">
      <RunPicker label="Compare with" runs={runs} chosen={first.run} onChoose={(run) => choose({ run })} />
      {info && (
        <>
          {narrowing(
            "launch",
            info.launches.map(({ launch }) => launch),
            "Newest",
          )}
          {narrowing("epoch", info.epochs, "All")}
          {narrowing("phase", info.phases, "The same")}
          {narrowing("rank", info.ranks, "All")}
        </>
      )}
      <button type="button" class="button" onClick={() => navigate(pairKeys(second, first))}>
        Swap
      </button>
    </div>
  );
}
