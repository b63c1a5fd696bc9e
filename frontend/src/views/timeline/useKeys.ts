/** W/A/S/D, arrows and the other keys of the lanes. */

import { useLayoutEffect, useRef } from "preact/hooks";
import type { SliceRef, Span } from "../../api/types";
import type { Motion } from "./camera";
import type { Direction } from "./neighbours";
import type { Stage } from "./pointer";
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

export interface Keyed extends Stage {
  chosen: SliceRef | null;
  range: Span | null;
}

/** Typing, and the browser's own shortcuts, are not ours. */
export function isShortcut(event: KeyboardEvent): boolean {
  const typing = event.target instanceof Element && event.target.closest("input, select, textarea, dialog");
  return !(typing || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented);
}

export function useKeys(currentStage: () => Keyed | null): void {
  const latest = useRef(currentStage);
  latest.current = currentStage;

  useLayoutEffect(() => {
    // Presses that come faster than the answers each start from the slice that the last one reached.
    let walk: Promise<SliceRef> | null = null;

    async function step(stage: Keyed, chosen: SliceRef, direction: Direction): Promise<void> {
      const next = (walk ?? Promise.resolve(chosen)).then(async (from) => {
        const found = await stage.scene.neighbour(from, direction).catch((error: Error) => {
          stage.scene.failure.value = error.message;
        });
        if (!found || listening.signal.aborted) return from;
        stage.onChoose(found);
        stage.camera.fly(reveal(stage.camera.destination, found));
        return found;
      });
      walk = next;
      // By the next frame, the slice reached has come back as `stage.chosen`.
      await next;
      await new Promise(requestAnimationFrame);
      if (walk === next) walk = null;
    }

    function onArrow(stage: Keyed, direction: Direction, repeat: boolean): boolean {
      if (stage.chosen) {
        if (!(repeat && walk)) step(stage, stage.chosen, direction);
      } else if (direction === "next" || direction === "previous") {
        stage.camera.panBy(direction === "next" ? ARROW_PAN_WIDTHS : -ARROW_PAN_WIDTHS);
      } else {
        return false;
      }
      return true;
    }

    function handle(stage: Keyed, event: KeyboardEvent): boolean {
      const { camera, scroller, chosen, range } = stage;
      const focused = scroller.contains(event.target as Node);
      if (!isShortcut(event) || (stage.embedded && !focused)) return false;
      const target = chosen ?? range;
      // Elsewhere on the page, arrows belong to tabs and tables.
      const ownsArrows = focused || event.target === document.body;

      if (event.code in MOTIONS) camera.hold(MOTIONS[event.code]);
      else if (event.key in DIRECTIONS)
        return ownsArrows && onArrow(stage, DIRECTIONS[event.key], event.repeat);
      else if (event.key.toLowerCase() === "f" && target) camera.fly(frame(target));
      else if (event.key === "0") camera.fly(camera.bounds);
      else if (event.key === "Escape" && target) stage.onChoose(null);
      else if (event.key === "Enter" && event.target === scroller && !chosen)
        stage.onChoose(stage.scene.central());
      else return false;
      return true;
    }

    const listening = new AbortController();
    const options = { signal: listening.signal };
    const onKeyDown = (event: KeyboardEvent) => {
      const stage = latest.current();
      if (stage && handle(stage, event)) event.preventDefault();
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
