import type { Comparison } from "../api/types";

/** Takes plain text and names by turns. */
export function RichText({ text }: { text: string[] }) {
  return text.map((piece, i) =>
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
        <RichText text={comparison.headline} />
      </span>
    </p>
  );
}
