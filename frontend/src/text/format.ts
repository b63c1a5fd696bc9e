/**
 * Numbers as people read them: three significant digits and a unit. Null, "not measured", is a dash.
 * Python writes them into sentences and terminals; tests/cases/quantities.json holds the two to one form.
 */

import type { Unit } from "../api/types";

export const DASH = "–";

type Maybe = number | null | undefined;
/** Units and their sizes, smallest first. */
type Scale = [unit: string, size: number][];

const thousands = (units: string[], first = 1): Scale => units.map((unit, i) => [unit, first * 1000 ** i]);
const SECONDS: Scale = thousands([" ns", " µs", " ms", " s"], 1e-9);
const COUNTS = thousands(["", " k", " M", " G", " T", " P"]);
const BYTES = thousands([" B", " kB", " MB", " GB", " TB"]);
const HERTZ = thousands([" Hz", " kHz", " MHz", " GHz"]);

const DIGITS = new Intl.NumberFormat("en-US", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });

export function formatNumber(value: Maybe): string {
  if (value == null) return DASH;
  if (value === 0) return "0";
  return Math.abs(value) < 1e-4 || Math.abs(value) >= 1e9 ? value.toExponential(2) : DIGITS.format(value);
}

function scaled(value: number, scale: Scale): string {
  // 999.6 ms rounds to 1.00 s, so it already belongs to the larger unit.
  const [unit, size] = scale.findLast(([, size]) => Math.abs(value) >= size * 0.9995) ?? scale[0];
  return formatNumber(value / size) + unit;
}

export function formatSeconds(seconds: Maybe): string {
  if (seconds == null) return DASH;
  if (seconds === 0) return "0 s";
  if (Math.abs(seconds) < 999.5) return scaled(seconds, SECONDS);
  return Math.abs(seconds) < 5997 ? `${formatNumber(seconds / 60)} min` : `${formatNumber(seconds / 3600)} h`;
}

export function formatNs(ns: Maybe): string {
  return formatSeconds(ns == null ? ns : ns / 1e9);
}

/** Exact below a million, because people check call counts. */
export function formatCount(count: Maybe): string {
  if (count == null) return DASH;
  return Number.isInteger(count) && Math.abs(count) < 1e6
    ? count.toLocaleString("en-US")
    : scaled(count, COUNTS);
}

export function formatValue(value: Maybe | string, unit: Unit): string {
  if (value == null) return DASH;
  if (typeof value === "string") return value;
  switch (unit) {
    case "s":
      return formatSeconds(value);
    case "count":
      return formatCount(value);
    case "bytes":
      return Number.isInteger(value) && Math.abs(value) < 1000 ? `${value} B` : scaled(value, BYTES);
    case "Hz":
      return scaled(value, HERTZ);
    case "%":
      return `${formatNumber(value)}%`;
    case "text":
      return String(value);
    case "":
      return Number.isInteger(value) ? formatCount(value) : formatNumber(value);
    default:
      return `${formatNumber(value)} ${unit}`;
  }
}

export function formatShare(part: number, whole: number): string {
  return whole > 0 ? formatValue((100 * part) / whole, "%") : DASH;
}

/** "1 step", "1,200 steps". */
export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatDelta(seconds: number): string {
  return (seconds > 0 ? "+" : seconds < 0 ? "−" : "") + formatSeconds(Math.abs(seconds));
}

/** The parts that say anything, with a separator between them. */
export function joined(separator: string, parts: unknown[]): string {
  return parts.filter(Boolean).join(separator);
}
