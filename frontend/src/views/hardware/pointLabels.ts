/** Where the labels of points go. */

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
