import type { Span, StepStatistics } from "../../api/types";
import { lengthNs } from "../../charts/timeline/viewport";
import { TextButton } from "../../components/buttons";
import { FactList, TipFacts } from "../../components/Facts";
import { Panel } from "../../components/Panel";
import { tipProps, useTipCleanup } from "../../components/Tooltip";
import { showSpan } from "../../state/link";
import { opDetailText } from "../../text/coverage";
import { formatNs, formatSeconds, formatShare, joined } from "../../text/format";
import { isSplit, phaseTitle, sharesOf } from "./parts";
import { NO_STEPS, type PhaseProps, usePhase } from "./usePhase";

function StepButton({ text, span }: { text: string; span: Span | null }) {
  if (!span) return null;
  const help = `Open this step, ${formatNs(lengthNs(span))} long, in the Timeline.`;
  return (
    <TextButton onClick={() => showSpan(span)} {...tipProps(help)}>
      {text}
    </TextButton>
  );
}

function Split({ statistics, mean_s }: { statistics: StepStatistics; mean_s: number }) {
  const { parts, typical } = statistics;
  const shares = sharesOf(parts);
  const largest = shares.toSorted((a, b) => b.value - a.value)[0];
  return (
    <div class="split">
      <div class="split-lead">
        <span class="figure">{formatSeconds(mean_s)}</span>
        <div>
          <p>
            on average.{" "}
            {isSplit(parts) && largest && (
              <>
                The largest part is <strong>{largest.phrase}</strong>, at {formatShare(largest.value, mean_s)}
                .
              </>
            )}
          </p>
          <p class="muted">
            Median {formatSeconds(statistics.median_s)}; 80% of steps take {formatSeconds(statistics.p10_s)}{" "}
            to {formatSeconds(statistics.p90_s)}.
          </p>
        </div>
      </div>
      <div class="split-bar">
        {shares.map(({ label, help, colour, value }) => (
          <button
            key={label}
            type="button"
            aria-label={`${label}: open a typical step`}
            style={{ flexGrow: (100 * value) / mean_s, background: colour }}
            onClick={() => typical && showSpan(typical)}
            {...tipProps(
              <TipFacts title={label} facts={[{ label: "Mean", value: formatSeconds(value) }]} hint={help} />,
            )}
          />
        ))}
      </div>
      <FactList
        class="split-parts"
        facts={shares.map(({ label, colour, value }) => ({
          label,
          colour,
          value: (
            <>
              {formatSeconds(value)} <span class="muted">{formatShare(value, mean_s)}</span>
            </>
          ),
        }))}
      />
    </div>
  );
}

function caveats({ parts, parts_estimated, mean_s }: StepStatistics): string {
  if (mean_s === null) return "";
  return joined(" ", [
    parts_estimated && isSplit(parts) && "The split is estimated from the steps with op detail.",
    !isSplit(parts) && "Forward, backward and optimizer time need steps with op detail.",
    parts.wait === null && "The wait for data was not measured; prof.steps(loader) times it.",
  ]);
}

/** How long a step of one phase takes, and on what. */
export function StepSplit(props: PhaseProps) {
  const { query, overview } = usePhase(props);
  useTipCleanup();
  return (
    <Panel
      id={`split:${props.phase}`}
      title={phaseTitle(props.phase)}
      subtitle={overview && opDetailText(overview)}
      query={query}
      footer={overview && caveats(overview)}
      actions={
        overview && (
          <>
            <StepButton text="Typical step" span={overview.typical} />
            <StepButton text="Slowest step" span={overview.slowest} />
          </>
        )
      }
    >
      {overview?.mean_s != null ? (
        <Split statistics={overview} mean_s={overview.mean_s} />
      ) : (
        <p class="empty">{NO_STEPS}</p>
      )}
    </Panel>
  );
}
