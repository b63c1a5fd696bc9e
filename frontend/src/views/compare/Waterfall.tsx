import type { Cause, Comparison } from "../../api/types";
import { RichText } from "../../components/Headline";
import { Panel } from "../../components/Panel";
import { counted, DASH, formatDelta, formatNumber, formatSeconds } from "../../text/format";

interface Props {
  comparison: Comparison;
  chosen: Cause | undefined;
  onChoose(cause: Cause): void;
}

interface BarProps {
  from_s: number;
  delta_s: number;
  interval_s: [number, number] | null;
  kind: Cause["kind"] | "whole";
  hasIntervals: boolean;
  /** From seconds to a share of the width. */
  scale(seconds: number): number;
}

function Figures({ from_s, delta_s, interval_s, kind, hasIntervals, scale }: BarProps) {
  const between = (a: number, b: number) => ({
    left: `${100 * scale(from_s + Math.min(a, b))}%`,
    width: `${100 * (scale(Math.abs(b - a)) - scale(0))}%`,
  });
  return (
    <>
      <td class="fall">
        <div>
          <span class="fall-zero" style={{ left: `${100 * scale(0)}%` }} />
          <span class={`fall-bar ${kind} ${delta_s > 0 ? "slower" : "faster"}`} style={between(0, delta_s)} />
          {interval_s && <span class="fall-interval" style={between(...interval_s)} />}
        </div>
      </td>
      <td class="number delta">{formatDelta(delta_s)}</td>
      {hasIntervals && (
        <td class="number muted">{interval_s ? interval_s.map(formatDelta).join(" to ") : DASH}</td>
      )}
    </>
  );
}

function coverage({ phases, unit, standing }: Comparison): string {
  if (standing) {
    const range = `${formatSeconds(standing.quickest_s)} to ${formatSeconds(standing.slowest_s)}`;
    return standing.others > 1 ? `The other ${counted(standing.others, "step")} took from ${range}.` : "";
  }
  const parts = phases.map(({ phase, before_s, after_s, before_steps, after_steps, weight }) => {
    const counts = `${before_steps} and ${counted(after_steps, phase === null ? "epoch" : "step")}`;
    const share = phase === unit ? "" : `, ${formatNumber(weight)} to a ${unit} step`;
    const name = phase === null ? "The rest of an epoch" : `A ${phase} step with its gap`;
    return `${name}: ${formatSeconds(before_s)} → ${formatSeconds(after_s)} (${counts}${share}).`;
  });
  return parts.join(" ");
}

export function Waterfall({ comparison, chosen, onChoose }: Props) {
  const { causes, delta_s, interval_s, unit, standing } = comparison;
  const hasIntervals = interval_s !== null;
  const span = standing ? "One step against the median of the others" : `Per ${unit} step`;
  let reached_s = 0;
  const bars = causes.map((cause) => {
    reached_s += cause.delta_s;
    return { cause, from_s: reached_s - cause.delta_s };
  });
  const ends = bars.flatMap(({ cause, from_s }) =>
    [cause.delta_s, ...(cause.interval_s ?? [])].map((seconds) => from_s + seconds),
  );
  const extent = [0, ...ends, ...(interval_s ?? [])];
  const [low, high] = [Math.min(...extent), Math.max(...extent)];
  const scale = (seconds: number) => (seconds - low) / (high - low || 1);

  // The headline then gives the change in that cause's own epochs.
  const isDated = causes.some(({ starts_late, ends_early }) => starts_late || ends_early);
  return (
    <Panel
      id="causes"
      csv={() => [
        ["cause", "delta_s", "before_s", "after_s"],
        ...causes.map((cause) => [cause.text.join(""), cause.delta_s, cause.before_s, cause.after_s]),
      ]}
      title="Causes"
      subtitle={
        unit ? `${span}${isDated ? ", over all epochs" : ""}. They add up to the whole change.` : "Totals"
      }
      footer={coverage(comparison)}
    >
      <table class="side-by-side waterfall" aria-label="Causes">
        <thead>
          <tr>
            <th scope="col">Cause</th>
            <td />
            <th scope="col" class="number">
              Change
            </th>
            {hasIntervals && (
              <th scope="col" class="number">
                Interval
              </th>
            )}
          </tr>
        </thead>
        <tbody>
          {bars.map(({ cause, from_s }) => (
            <tr key={cause.id} class={cause === chosen ? "chosen" : undefined}>
              <th scope="row" class={cause.kind === "code" ? undefined : "muted"}>
                {cause.kind === "code" ? (
                  <button type="button" aria-pressed={cause === chosen} onClick={() => onChoose(cause)}>
                    <RichText text={cause.text} />
                  </button>
                ) : (
                  <RichText text={cause.text} />
                )}
              </th>
              <Figures {...cause} from_s={from_s} hasIntervals={hasIntervals} scale={scale} />
            </tr>
          ))}
        </tbody>
        {delta_s !== null && (
          <tfoot>
            <tr>
              <th scope="row">The whole change</th>
              <Figures
                from_s={0}
                delta_s={delta_s}
                interval_s={interval_s}
                kind="whole"
                hasIntervals={hasIntervals}
                scale={scale}
              />
            </tr>
          </tfoot>
        )}
      </table>
    </Panel>
  );
}
