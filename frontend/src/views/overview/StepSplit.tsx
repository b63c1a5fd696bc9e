import type { Span, StepStatistics } from "../../api/types";
import { opDetailText } from "../../components/coverage";
import { TipFacts } from "../../components/Facts";
import { Swatch } from "../../components/Name";
import { Panel } from "../../components/Panel";
import { explained, useTipCleanup } from "../../components/Tooltip";
import { formatNs, formatSeconds, formatShare } from "../../format";
import { showSpan } from "../../state/link";
import { isSplit, phaseTitle, sharesOf } from "./parts";
import { NO_STEPS, type PhaseProps, usePhase } from "./usePhase";

function StepButton({ text, span }: { text: string; span: Span | null }) {
  if (!span) return null;
  const help = `Open this step, ${formatNs(span.end_ns - span.start_ns)} long, in the Timeline.`;
  return (
    <button type="button" class="text-button" onClick={() => showSpan(span)} {...explained(help)}>
      {text}
    </button>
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
            {...explained(
              <TipFacts title={label} facts={[{ label: "Mean", value: formatSeconds(value) }]} hint={help} />,
            )}
          />
        ))}
      </div>
      <dl class="split-parts">
        {shares.map(({ label, colour, value }) => (
          <div key={label}>
            <dt>
              <Swatch colour={colour} />
              {label}
            </dt>
            <dd>
              {formatSeconds(value)} <span class="muted">{formatShare(value, mean_s)}</span>
            </dd>
          </div>
        ))}
      </dl>
    </div>
  );
}

function caveats({ parts, parts_estimated, mean_s }: StepStatistics): string {
  if (mean_s === null) return "";
  return [
    parts_estimated && isSplit(parts) && "The split is estimated from the steps with op detail.",
    !isSplit(parts) && "Forward, backward and optimizer time need steps with op detail.",
    parts.wait === null && "The wait for data was not measured; prof.steps(loader) times it.",
  ]
    .filter(Boolean)
    .join(" ");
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
