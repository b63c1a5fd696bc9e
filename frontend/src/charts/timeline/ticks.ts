/** The time axis. Far into a run and zoomed in, ticks count from a round origin so that their labels stay short. */

import type { Span } from "../../api/types";
import { roundUp } from "../axes";
import { lengthNs } from "./viewport";

export interface TimeAxis {
  originNs: number;
  ticks: { timeNs: number; label: string }[];
}

const SECOND_NS = 1e9;
const MIN_GAP_PX = 90;
const CLOCK_STEPS_S = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400];
const UNITS = ["ns", "µs", "ms", "s"];

function roundStep(leastNs: number): number {
  const clockStep = leastNs > 10 * SECOND_NS && CLOCK_STEPS_S.find((step) => step * SECOND_NS >= leastNs);
  if (clockStep) return clockStep * SECOND_NS;
  return roundUp(Math.max(leastNs, 1));
}

function clockLabel(timeNs: number): string {
  const seconds = Math.round(timeNs / SECOND_NS);
  const parts = [
    [Math.floor(seconds / 3600), "h"],
    [Math.floor(seconds / 60) % 60, "min"],
    [seconds % 60, "s"],
  ];
  return parts.flatMap(([count, unit]) => (count ? [`${count} ${unit}`] : [])).join(" ");
}

function decimalLabel(offsetNs: number, stepNs: number, greatestNs: number): string {
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(greatestNs, 1)) / 3));
  const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(stepNs)));
  return `${(offsetNs / 1000 ** unit).toFixed(decimals)} ${UNITS[unit]}`;
}

/** Seconds since the run's start with every digit that counts, in groups of three: "12.345 6 s". */
export function exactTime(timeNs: number): string {
  const whole = Math.round(timeNs);
  const digits = String(whole % SECOND_NS)
    .padStart(9, "0")
    .replace(/0+$/, "");
  const fraction = digits.match(/.{1,3}/g)?.join("\u202f");
  return `${Math.floor(whole / SECOND_NS)}${fraction ? `.${fraction}` : ""} s`;
}

export function axisOf(view: Span, widthPx: number): TimeAxis {
  if (widthPx <= 0) return { originNs: 0, ticks: [] };
  const stepNs = roundStep((lengthNs(view) / widthPx) * MIN_GAP_PX);
  const firstNs = Math.max(0, Math.ceil(view.start_ns / stepNs)) * stepNs;
  const relative = stepNs < SECOND_NS && view.end_ns / stepNs > 1000;
  const roundNs = 10 ** Math.ceil(Math.log10(stepNs * 20));
  const originNs = relative ? Math.floor(firstNs / roundNs) * roundNs : 0;
  const onClock = stepNs >= SECOND_NS && view.end_ns >= 120 * SECOND_NS;

  const ticks = [];
  for (let timeNs = firstNs; timeNs <= view.end_ns; timeNs += stepNs) {
    const label = onClock
      ? clockLabel(timeNs)
      : decimalLabel(timeNs - originNs, stepNs, view.end_ns - originNs);
    ticks.push({ timeNs, label: `${originNs ? "+" : ""}${timeNs === originNs ? "0" : label}` });
  }
  return { originNs, ticks };
}
