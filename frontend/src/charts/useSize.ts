import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

export interface Size {
  widthPx: number;
  heightPx: number;
  ratio: number;
}

/** In whole CSS pixels. Both are 0 until the element is laid out. */
export function useSize(element: RefObject<HTMLElement | null>): Size {
  const [size, setSize] = useState({ widthPx: 0, heightPx: 0, ratio: devicePixelRatio });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect: box }]) =>
      setSize({ widthPx: Math.floor(box.width), heightPx: Math.round(box.height), ratio: devicePixelRatio }),
    );
    if (element.current) observer.observe(element.current);
    // A move to another screen changes the ratio and not the size.
    const screen = matchMedia(`(resolution: ${size.ratio}dppx)`);
    screen.onchange = () => setSize((old) => ({ ...old, ratio: devicePixelRatio }));
    return () => {
      observer.disconnect();
      screen.onchange = null;
    };
  }, [size.ratio]);
  return size;
}
