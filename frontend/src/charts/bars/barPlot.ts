/** Stacked bars on uPlot's axes. Bars sit at 0, 1, 2..., so that steps of several ranks never collide. */

import uPlot from "uplot";
import type { Unit } from "../../api/types";
import { FONT_FAMILY, type ThemeColours } from "../../page/theme";
import { tickText } from "../axes";

export interface BarSeries {
  label: string;
  colour: string;
  /** One for each bar. */
  values: (number | null)[];
}

export interface Bars {
  /** Each bar's label on the x axis. */
  labels: string[];
  unit: Unit;
  /** Bottom first. */
  stacks: BarSeries[];
  /** Drawn over the bars, on an axis of their own at the right. */
  lines?: BarSeries[];
  /** Labelled divisions, each before a bar. */
  sections?: { index: number; label: string }[];
  /** Taller bars are cut here and marked. */
  ceiling?: number;
}

const FONT = `11px ${FONT_FAMILY}`;
const WIDEST_BAR_PX = 56;
const [LEAST_AXIS_PX, LABEL_GAP_PX] = [56, 8];
const WHOLE_STEPS = [0, 1, 2, 3, 4, 5].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power));

function barTotals({ labels, stacks }: Bars): number[] {
  return labels.map((_, i) => stacks.reduce((sum, stack) => sum + (stack.values[i] ?? 0), 0));
}

/** For CSV. */
export function barRows(heading: string, { labels, stacks, lines = [] }: Bars) {
  const series = [...stacks, ...lines];
  return [
    [heading, ...series.map(({ label }) => label)],
    ...labels.map((label, i) => [label, ...series.map(({ values }) => values[i])]),
  ];
}

function drawBars(plot: uPlot, bars: Bars, colours: ThemeColours): void {
  const { ctx, bbox } = plot;
  const ratio = uPlot.pxRatio;
  const slot = bbox.width / bars.labels.length;
  const gap = slot < 4 * ratio ? 0 : Math.max(Math.round(slot * 0.18), slot - WIDEST_BAR_PX * ratio);
  const y = (value: number) => Math.max(Math.round(plot.valToPos(value, "y", true)), bbox.top);
  bars.labels.forEach((_, i) => {
    const left = Math.round(bbox.left + i * slot + gap / 2);
    const width = Math.max(Math.round(bbox.left + (i + 1) * slot - gap / 2) - left, 1);
    let sum = 0;
    for (const { colour, values } of bars.stacks) {
      const bottom = y(sum);
      sum += values[i] ?? 0;
      ctx.fillStyle = colour;
      ctx.fillRect(left, y(sum), width, bottom - y(sum));
    }
    if (bars.ceiling === undefined || sum <= bars.ceiling) return;
    const [middle, size] = [left + width / 2, 3.5 * ratio];
    ctx.fillStyle = colours.text;
    ctx.fill(new Path2D(`M${middle - size} ${bbox.top - ratio}h${2 * size}l${-size} ${-1.5 * size}z`));
  });
}

function drawSections(plot: uPlot, { labels, sections = [] }: Bars, colours: ThemeColours): void {
  const { ctx, bbox } = plot;
  const ratio = uPlot.pxRatio;
  ctx.font = `${11 * ratio}px ${FONT_FAMILY}`;
  ctx.textAlign = "left";
  ctx.textBaseline = "top";
  let freeFrom = 0;
  for (const { index, label } of sections) {
    const x = Math.round(bbox.left + (index * bbox.width) / labels.length);
    const end = x + ctx.measureText(label).width + 8 * ratio;
    if (x < freeFrom || end > ctx.canvas.width) continue;
    freeFrom = end;
    ctx.fillStyle = `${colours.muted}70`;
    ctx.fillRect(x, 2 * ratio, ratio, bbox.top + bbox.height - 2 * ratio);
    ctx.fillStyle = colours.muted;
    ctx.fillText(label, x + 5 * ratio, 2 * ratio);
  }
}

/** A label that is cut reads as another number. */
function axisWidthPx({ ctx }: uPlot, labels: string[] | null): number {
  ctx.save();
  ctx.font = FONT;
  const widthsPx = (labels ?? []).map((label) => ctx.measureText(label).width + LABEL_GAP_PX);
  ctx.restore();
  return Math.ceil(Math.max(LEAST_AXIS_PX, ...widthsPx));
}

export function createBarPlot(
  target: HTMLElement,
  bars: Bars,
  size: { width: number; height: number },
  colours: ThemeColours,
): uPlot {
  const { labels, lines = [] } = bars;
  const totals = barTotals(bars);
  const top = bars.ceiling ?? (totals.reduce((a, b) => Math.max(a, b), 0) * 1.05 || 1);
  const axis: uPlot.Axis = {
    font: FONT,
    stroke: colours.muted,
    ticks: { show: false },
    grid: { show: false },
  };
  const ticks = (unit: Unit) => (_: uPlot, values: number[]) => values.map((value) => tickText(value, unit));
  const lineAxis: uPlot.Axis = { ...axis, scale: "line", side: 1, size: axisWidthPx, values: ticks("") };
  const options: uPlot.Options = {
    ...size,
    padding: [bars.sections?.length ? 22 : 10, lines.length ? 0 : 8, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { time: false, range: [-0.5, labels.length - 0.5] }, y: { range: [0, top] } },
    axes: [
      {
        ...axis,
        size: 24,
        space: 44,
        incrs: WHOLE_STEPS,
        values: (_, at) => at.map((i) => labels[Math.abs(i)] ?? ""),
      },
      {
        ...axis,
        size: axisWidthPx,
        space: 34,
        grid: { stroke: colours.border, width: 1 },
        values: ticks(bars.unit),
      },
      ...(lines.length ? [lineAxis] : []),
    ],
    series: [
      {},
      { paths: () => null, points: { show: false } },
      ...lines.map(({ colour, values }) => ({
        scale: "line",
        stroke: colour,
        width: 1.5,
        spanGaps: true,
        points: { show: values.filter((value) => value !== null).length <= 12, size: 6, fill: colour },
      })),
    ],
    hooks: {
      // Between the axes and the series, so that bars cover the grid and lines cover the bars.
      drawAxes: [
        (plot) => {
          plot.ctx.save();
          drawSections(plot, bars, colours);
          drawBars(plot, bars, colours);
          plot.ctx.restore();
        },
      ],
    },
  };
  return new uPlot(options, [labels.map((_, i) => i), totals, ...lines.map(({ values }) => values)], target);
}
