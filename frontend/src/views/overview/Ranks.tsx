import { useMemo } from "preact/hooks";
import { useQuery } from "../../api/client";
import type { Selection } from "../../api/queries";
import type { RankTimes } from "../../api/types";
import { BarChart } from "../../charts/bars/BarChart";
import type { Bars } from "../../charts/bars/barPlot";
import { TipFacts } from "../../components/Facts";
import { Panel } from "../../components/Panel";
import { PART_COLOURS } from "../../page/colours";
import { navigate } from "../../state/link";
import { counted, formatSeconds } from "../../text/format";

const PARTS: { key: keyof RankTimes; label: string; colour: string }[] = [
  { key: "data_s", label: "Data wait", colour: PART_COLOURS.wait },
  { key: "compute_s", label: "Compute", colour: PART_COLOURS.backward },
  { key: "communication_s", label: "Communication", colour: PART_COLOURS.communication },
  { key: "waiting_s", label: "Waiting for other ranks", colour: PART_COLOURS.other },
];

export function Ranks({ selection }: { selection: Selection }) {
  const query = useQuery("ranks", selection);
  const { ranks = [], phase, steps = 0, straggler } = query.data ?? {};
  const bars = useMemo(
    (): Bars => ({
      labels: ranks.map(({ rank }) => String(rank)),
      unit: "s",
      stacks: PARTS.map(({ key, ...look }) => ({ ...look, values: ranks.map((times) => times[key]) })),
    }),
    [query.data],
  );
  const tip = (index: number) => (
    <TipFacts
      title={`Rank ${ranks[index].rank}`}
      facts={PARTS.map(({ key, ...look }) => ({
        ...look,
        value: formatSeconds(ranks[index][key]),
      })).reverse()}
      hint="Click or press Enter to select it."
    />
  );
  const keys = ["rank" as const, ...PARTS.map(({ key }) => key)];
  return (
    <Panel
      id="ranks"
      title="Ranks"
      subtitle={steps > 0 && `The mean of ${counted(steps, `${phase} step`)} with op detail on every rank`}
      query={query}
      csv={() => [keys, ...ranks.map((times) => keys.map((key) => times[key]))]}
    >
      {ranks.length > 0 ? (
        <>
          <p class="straggler">{straggler?.text ?? "No rank is regularly late."}</p>
          <BarChart
            label="Ranks"
            bars={bars}
            tip={tip}
            onOpen={(index) => navigate({ rank: ranks[index].rank })}
          />
        </>
      ) : (
        <p class="empty">No timed step has op detail on every rank. Record more steps, or lower every.</p>
      )}
    </Panel>
  );
}
