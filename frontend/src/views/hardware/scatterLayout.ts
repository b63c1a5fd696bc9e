/** Scales and labels for a plot of cost, which spans orders of magnitude, against a metric. */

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

/** From zero, in at most five round steps. */
export function linearAxis(values: number[]): Axis {
  const greatest = Math.max(...values, 0) || 1;
  const power = 10 ** Math.floor(Math.log10(greatest / 5));
  const step = power * ([1, 2, 5].find((digit) => digit * power * 5 >= greatest) ?? 10);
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

export interface Point {
  xPx: number;
  yPx: number;
  text: string;
}

const LETTER_PX = 6;
const LINE_PX = 12;
export const LABEL_GAP_PX = 11;

/** The side on which each point's label fits, or null. Earlier points choose first; no label covers a point. */
export function labelSides(points: Point[], fromPx: number, toPx: number): ("left" | "right" | null)[] {
  const taken = points.map(({ xPx, yPx }) => ({ left: xPx - 4, right: xPx + 4, yPx, clearPx: 9 }));
  return points.map(({ xPx, yPx, text }) => {
    const widthPx = text.length * LETTER_PX;
    for (const side of ["right", "left"] as const) {
      const left = side === "right" ? xPx + LABEL_GAP_PX : xPx - LABEL_GAP_PX - widthPx;
      const right = left + widthPx;
      const hit = taken.some(
        (box) => box.left < right && left < box.right && Math.abs(box.yPx - yPx) < box.clearPx,
      );
      if (hit || left < fromPx || right > toPx) continue;
      // The label also claims its point, so that a twin at the same spot is not labelled on the other side.
      taken.push({ left: Math.min(left, xPx - 16), right: Math.max(right, xPx + 16), yPx, clearPx: LINE_PX });
      return side;
    }
    return null;
  });
}
