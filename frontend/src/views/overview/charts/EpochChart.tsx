import { useMemo } from "preact/hooks";
import { BarChart } from "../../../charts/bars/BarChart";
import { type Bars, barRows } from "../../../charts/bars/barPlot";
import { TipFacts } from "../../../components/Facts";
import { Panel } from "../../../components/Panel";
import { showSpan } from "../../../state/link";
import { opDetailText } from "../../../text/coverage";
import { formatSeconds } from "../../../text/format";
import { meanParts, partFacts, phaseTitle, stacksOf, totalOf } from "../parts";
import { NO_STEPS, type PhaseProps, usePhase } from "../usePhase";

/** The mean step of one phase in each epoch. */
export function EpochChart(props: PhaseProps) {
  const { query, overview } = usePhase(props);
  const epochs = overview?.epochs ?? [];
  const parts = epochs.map((epoch) => meanParts(epoch, overview?.is_serving ?? false));
  const bars = useMemo(
    (): Bars => ({
      labels: epochs.map(({ epoch }) => String(epoch ?? "none")),
      unit: "s",
      stacks: stacksOf(parts),
    }),
    [overview],
  );

  function tip(index: number) {
    const entry = epochs[index];
    return (
      <TipFacts
        title={entry.epoch === null ? "Outside any epoch" : `Epoch ${entry.epoch}`}
        facts={[
          { label: "Mean step", value: formatSeconds(entry.mean_s) },
          { label: "Median step", value: formatSeconds(entry.median_s) },
          ...partFacts(parts[index], totalOf(parts[index])),
        ]}
        hint={`${opDetailText(entry)}.${entry.typical ? " Click or press Enter to open a typical one." : ""}`}
      />
    );
  }

  function open(index: number) {
    const { typical } = epochs[index];
    if (typical) showSpan(typical);
  }

  const title = `${phaseTitle(props.phase)}s, mean by epoch`;
  return (
    <Panel id={`epochs:${props.phase}`} title={title} query={query} csv={() => barRows("epoch", bars)}>
      {bars.stacks.length ? (
        <BarChart label={title} bars={bars} tip={tip} onOpen={open} />
      ) : (
        <p class="empty">{NO_STEPS}</p>
      )}
    </Panel>
  );
}
