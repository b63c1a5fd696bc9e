import type { ComponentChildren } from "preact";
import { Swatch } from "./Name";

export interface Fact {
  label: string;
  value: ComponentChildren;
  colour?: string;
}

export function FactList({ facts, ...props }: { facts: Fact[]; class?: string }) {
  return (
    <dl class={props.class}>
      {facts.map(({ label, value, colour }, i) => (
        <div key={i}>
          <dt>
            {colour && <Swatch colour={colour} />}
            {label}
          </dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** The body of a chart's tooltip. */
export function TipFacts({ title, facts, hint }: { title: string; facts: Fact[]; hint?: string }) {
  return (
    <>
      <strong>{title}</strong>
      <FactList class="tip-facts" facts={facts} />
      {hint && <div class="muted">{hint}</div>}
    </>
  );
}

export function Legend({ entries }: { entries: { label: string; colour: string; line?: boolean }[] }) {
  return (
    <ul class="legend">
      {entries.map(({ label, colour, line }) => (
        <li key={label} class={line ? "line" : undefined}>
          <Swatch colour={colour} />
          {label}
        </li>
      ))}
    </ul>
  );
}
