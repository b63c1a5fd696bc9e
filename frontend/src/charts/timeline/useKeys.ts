/** W/A/S/D, arrows and the other keys of the lanes. */

import { useLayoutEffect, useRef } from "preact/hooks";
import type { SliceRef, Span } from "../../api/types";
import type { Motion } from "./camera";
import type { InputTarget } from "./pointer";
import type { Direction } from "./tiles/neighbours";
import { frame, reveal } from "./viewport";

/** By position, so that the cluster keeps its shape on every layout. */
const MOTIONS: Record<string, Motion> = { KeyW: "in", KeyS: "out", KeyA: "left", KeyD: "right" };
const DIRECTIONS: Record<string, Direction> = {
  ArrowLeft: "previous",
  ArrowRight: "next",
  ArrowUp: "parent",
  ArrowDown: "child",
};
const ARROW_PAN_WIDTHS = 0.1;

export interface KeyTarget extends InputTarget {
  chosen: SliceRef | null;
  range: Span | null;
}

/** Typing, and the browser's own shortcuts, are not ours. */
export function isShortcut(event: KeyboardEvent): boolean {
  const typing = event.target instanceof Element && event.target.closest("input, select, textarea, dialog");
  return !(typing || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented);
}

export function useKeys(currentTarget: () => KeyTarget | null): void {
  const latest = useRef(currentTarget);
  latest.current = currentTarget;

  useLayoutEffect(() => {
    // Presses that come faster than the answers each start from the slice that the last one reached.
    let walk: Promise<SliceRef> | null = null;

    async function step(input: KeyTarget, chosen: SliceRef, direction: Direction): Promise<void> {
      const next = (walk ?? Promise.resolve(chosen)).then(async (from) => {
        const found = await input.scene.neighbour(from, direction).catch((error: Error) => {
          input.scene.failure.value = error.message;
        });
        if (!found || listening.signal.aborted) return from;
        input.onChoose(found);
        input.camera.fly(reveal(input.camera.destination, found));
        return found;
      });
      walk = next;
      // By the next frame, the slice reached has come back as `input.chosen`.
      await next;
      await new Promise(requestAnimationFrame);
      if (walk === next) walk = null;
    }

    function onArrow(input: KeyTarget, direction: Direction, repeat: boolean): boolean {
      if (input.chosen) {
        if (!(repeat && walk)) step(input, input.chosen, direction);
      } else if (direction === "next" || direction === "previous") {
        input.camera.panBy(direction === "next" ? ARROW_PAN_WIDTHS : -ARROW_PAN_WIDTHS);
      } else {
        return false;
      }
      return true;
    }

    function handle(input: KeyTarget, event: KeyboardEvent): boolean {
      const { camera, scroller, chosen, range } = input;
      const focused = scroller.contains(event.target as Node);
      if (!isShortcut(event) || (input.embedded && !focused)) return false;
      const target = chosen ?? range;
      // Elsewhere on the page, arrows belong to tabs and tables.
      const ownsArrows = focused || event.target === document.body;

      if (event.code in MOTIONS) camera.hold(MOTIONS[event.code]);
      else if (event.key in DIRECTIONS)
        return ownsArrows && onArrow(input, DIRECTIONS[event.key], event.repeat);
      else if (event.key.toLowerCase() === "f" && target) camera.fly(frame(target));
      else if (event.key === "0") camera.fly(camera.bounds);
      else if (event.key === "Escape" && target) input.onChoose(null);
      else if (event.key === "Enter" && event.target === scroller && !chosen)
        input.onChoose(input.scene.central());
      else return false;
      return true;
    }

    const listening = new AbortController();
    const options = { signal: listening.signal };
    const onKeyDown = (event: KeyboardEvent) => {
      const input = latest.current();
      if (input && handle(input, event)) event.preventDefault();
    };
    const onKeyUp = (event: KeyboardEvent) => {
      // macOS sends no release for a letter while Command is down.
      if (event.code in MOTIONS || event.key === "Meta")
        latest.current()?.camera.release(MOTIONS[event.code]);
    };
    addEventListener("keydown", onKeyDown, options);
    addEventListener("keyup", onKeyUp, options);
    addEventListener("blur", () => latest.current()?.camera.release(), options);
    return () => listening.abort();
  }, []);
}
