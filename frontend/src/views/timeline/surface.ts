/** A canvas that is drawn in device pixels, so that every edge is crisp at any pixel ratio. */

import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { FONT_FAMILY } from "../../theme";

export interface Size {
  widthPx: number;
  heightPx: number;
  ratio: number;
}

export interface Surface {
  context: CanvasRenderingContext2D;
  width: number;
  height: number;
  /** CSS pixels as whole device pixels. */
  px(cssPx: number): number;
  hairline: number;
}

export function useSize(ref: RefObject<HTMLElement | null>): Size {
  const [size, setSize] = useState({ widthPx: 0, heightPx: 0, ratio: 1 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = () =>
      setSize({ widthPx: element.clientWidth, heightPx: element.clientHeight, ratio: devicePixelRatio });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    // A move to another screen changes the ratio and not the size.
    const screen = matchMedia(`(resolution: ${size.ratio}dppx)`);
    screen.addEventListener("change", measure);
    return () => {
      observer.disconnect();
      screen.removeEventListener("change", measure);
    };
  }, [size.ratio]);
  return size;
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
