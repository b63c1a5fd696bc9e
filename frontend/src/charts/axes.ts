/** Scales, and their ticks. */

import type { Unit } from "../api/types";
import { formatValue } from "../text/format";

export interface Axis {
  ticks: number[];
  /** From 0 to 1 along the axis. */
  place(value: number): number;
}

/** Takes positive values. */
export function logAxis(values: number[]): Axis {
  const low = Math.floor(Math.log10(Math.min(...values)));
  const high = Math.max(Math.ceil(Math.log10(Math.max(...values))), low + 1);
  return {
    ticks: Array.from({ length: high - low + 1 }, (_, i) => 10 ** (low + i)),
    place: (value) => (Math.log10(value) - low) / (high - low),
  };
}

/** To 1, 2 or 5 times a power of ten. */
export function roundUp(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((digit) => digit * power >= least) ?? 10);
}

/** From zero, in at most five round steps. */
export function linearAxis(values: number[]): Axis {
  const greatest = Math.max(...values, 0) || 1;
  const step = roundUp(greatest / 5);
  const steps = Math.ceil(greatest / step);
  return {
    ticks: Array.from({ length: steps + 1 }, (_, i) => i * step),
    place: (value) => value / (steps * step),
  };
}

const OUTLIER_RATIO = 30;

/** Logarithmic where an outlier would flatten the rest; zero then has a tick of its own at the bottom. */
export function metricAxis(values: number[]): Axis {
  const positive = values.filter((value) => value > 0).sort((a, b) => a - b);
  if (!(Math.max(...positive) > OUTLIER_RATIO * positive[positive.length >> 1])) return linearAxis(values);
  const { ticks, place } = logAxis(positive);
  const step = 1 / ticks.length;
  return { ticks: [0, ...ticks], place: (value) => (value > 0 ? step + (1 - step) * place(value) : 0) };
}

/** Where to cut the axis so that a few slow steps, such as the first, do not flatten all the others. */
export function ceilingOf(totals: number[]): number | undefined {
  const sorted = totals.toSorted((a, b) => a - b);
  const usual = sorted[Math.floor((sorted.length - 1) * 0.95)];
  return usual > 0 && sorted[sorted.length - 1] > usual * 2.5 ? usual * 1.6 : undefined;
}

/** Ticks are round numbers, so their trailing zeros say nothing. */
export function tickText(value: number, unit: Unit): string {
  return value === 0 ? "0" : formatValue(value, unit).replace(/(\.\d*[1-9])0+(?!\d)|\.0+(?!\d)/, "$1");
}
