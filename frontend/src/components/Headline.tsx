import type { Comparison, Phrase } from "../api/types";

export function Text({ phrase }: { phrase: Phrase }) {
  return phrase.map((piece, i) =>
    i % 2 ? (
      <code key={i} class="quoted-name">
        <bdi>{piece}</bdi>
      </code>
    ) : (
      piece
    ),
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
