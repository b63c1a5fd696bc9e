/** A canvas that is drawn in device pixels, so that every edge is crisp at any pixel ratio. */

import { FONT_FAMILY } from "../../../page/theme";
import type { Size } from "../../useSize";

export interface Surface {
  context: CanvasRenderingContext2D;
  width: number;
  height: number;
  /** CSS pixels as whole device pixels. */
  px(cssPx: number): number;
  hairline: number;
}

/** Sizes the canvas and fills it with `background`. Null while it has no area, as in a hidden tab. */
export function blankSurface(canvas: HTMLCanvasElement, size: Size, background: string): Surface | null {
  const px = (cssPx: number) => Math.round(cssPx * size.ratio);
  const [width, height] = [px(size.widthPx), px(size.heightPx)];
  const context = canvas.getContext("2d");
  if (!context || width <= 0 || height <= 0) return null;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  Object.assign(canvas.style, { width: `${width / size.ratio}px`, height: `${height / size.ratio}px` });
  context.font = `${11 * size.ratio}px ${FONT_FAMILY}`;
  context.textBaseline = "middle";
  context.imageSmoothingEnabled = false;
  context.fillStyle = background;
  context.fillRect(0, 0, width, height);
  return { context, width, height, px, hairline: Math.max(1, Math.floor(size.ratio)) };
}
