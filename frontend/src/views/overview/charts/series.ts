/** Laying out the chart of single steps. */

import type { LossCurve, StepSeries } from "../../../api/types";
import type { Parts } from "../parts";

export function partsAt({ parts }: StepSeries, index: number): Parts {
  return Object.fromEntries(Object.entries(parts).map(([key, values]) => [key, values[index]])) as Parts;
}

/** All the time from a step's start to the next one's. */
export function barAt(series: StepSeries, index: number, isServing: boolean): Parts {
  const between = isServing ? null : series.gap_s[index];
  return { ...partsAt(series, index), compile: series.compile_s[index], between };
}

export function epochSections({ epoch }: StepSeries): { index: number; label: string }[] {
  const seen = new Set<number | null>([null]);
  return epoch.flatMap((value, index) =>
    seen.has(value) || !seen.add(value) ? [] : [{ index, label: `epoch ${value}` }],
  );
}

const HELD_OUT = /^(val|valid|validation|eval|evaluation|test)$/;

/**
 * The phase that a scalar such as `loss/test` belongs to: the one it names, or another held-out phase
 * for `val_loss`, or else training.
 */
export function phaseOfCurve(tag: string, phases: string[]): string | undefined {
  const words = (text: string) => text.toLowerCase().split(/[^\p{L}\p{N}]+/u);
  const inTag = words(tag);
  const named = phases.filter((phase) => words(phase).every((word) => inTag.includes(word)));
  if (named.length) return named.reduce((a, b) => (b.length > a.length ? b : a));
  if (inTag.some((word) => HELD_OUT.test(word))) return phases.find((phase) => HELD_OUT.test(phase));
  return phases.find((phase) => phase.startsWith("train")) ?? phases[0];
}

/**
 * For each bar, the first value logged between its start and the next bar's. The last bar waits about as
 * long as the longest such gap, which admits a loss logged at the end of its epoch but not later epochs'.
 */
export function valuesAtBars(curve: LossCurve, { start_ns, end_ns }: StepSeries): (number | null)[] {
  const points = curve.time_ns
    .map((time, i) => ({ time, value: curve.value[i] }))
    .sort((a, b) => a.time - b.time);
  const longestGap = start_ns.reduce(
    (most, start, i) => Math.max(most, (start_ns[i + 1] ?? end_ns[i]) - start),
    0,
  );
  let next = 0;
  return start_ns.map((start, i) => {
    while (next < points.length && points[next].time < start) next++;
    const until = start_ns[i + 1] ?? end_ns[i] + longestGap;
    return next < points.length && points[next].time < until ? points[next].value : null;
  });
}
