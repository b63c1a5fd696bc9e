import type { Comparison, Difference, Phrase } from "../../api/types";
import { formatSeconds, formatValue } from "../../format";

export function Text({ phrase }: { phrase: Phrase }) {
  return (
    <>
      {phrase.map((piece, i) =>
        i % 2 ? (
          <code key={i}>
            <bdi>{piece}</bdi>
          </code>
        ) : (
          piece
        ),
      )}
    </>
  );
}

export function Headline({ comparison }: { comparison: Comparison }) {
  return (
    <p class="headline">
      <span class={`verdict ${comparison.verdict}`}>{comparison.verdict}</span>
      <span>
        <Text phrase={comparison.headline} />
      </span>
    </p>
  );
}

export function formatDelta(seconds: number): string {
  return (seconds > 0 ? "+" : seconds < 0 ? "−" : "") + formatSeconds(Math.abs(seconds));
}

export function formatInterval([low, high]: [number, number]): string {
  return `${formatDelta(low)} to ${formatDelta(high)}`;
}

export function ValueCells({ difference: { before, after, unit } }: { difference: Difference }) {
  return (
    <>
      <td class="number">{formatValue(before, unit)}</td>
      <td class="number">{formatValue(after, unit)}</td>
    </>
  );
}

export function SideHeadings({ comparison }: { comparison: Comparison }) {
  return (
    <>
      {[comparison.before_name, comparison.after_name].map((name) => (
        <th key={name} class="number" scope="col">
          <bdi>{name}</bdi>
        </th>
      ))}
    </>
  );
}
