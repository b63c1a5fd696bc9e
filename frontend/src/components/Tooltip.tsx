/** The page's one tooltip. */

import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { useKeyDown } from "../page/useKeyDown";

const tip = signal<{ xPx: number; yPx: number; content: ComponentChildren } | null>(null);
const GAP_PX = 12;

/** The position is in client coordinates. */
export function showTip(xPx: number, yPx: number, content: ComponentChildren): void {
  tip.value = { xPx, yPx, content };
}

export function hideTip(): void {
  tip.value = null;
}

/** Props that explain an element on hover and on focus. */
export function tipProps(content: ComponentChildren) {
  const show = (event: Event) => {
    const box = (event.currentTarget as Element).getBoundingClientRect();
    showTip(box.left, box.bottom - GAP_PX / 2, content);
  };
  return { onMouseEnter: show, onFocus: show, onMouseLeave: hideTip, onBlur: hideTip };
}

/** For a component that shows tips: it gets no `mouseleave` when it is removed under the pointer. */
export function useTipCleanup(): void {
  useEffect(() => hideTip, []);
}

export function Tooltip() {
  const element = useRef<HTMLDivElement>(null);
  const shown = tip.value;

  useKeyDown((event) => event.key === "Escape" && hideTip());

  useLayoutEffect(() => {
    if (!shown || !element.current) return;
    const { offsetWidth, offsetHeight, style } = element.current;
    const place = (at: number, size: number, room: number) =>
      Math.max(at + GAP_PX + size <= room ? at + GAP_PX : at - GAP_PX - size, 0);
    const left = place(shown.xPx, offsetWidth, innerWidth);
    style.translate = `${left}px ${place(shown.yPx, offsetHeight, innerHeight)}px`;
  });

  return (
    <div aria-live="polite">
      {shown && (
        <div ref={element} class="tip" role="tooltip">
          {shown.content}
        </div>
      )}
    </div>
  );
}
