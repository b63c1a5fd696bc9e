/** The core of a timeline: an axis and lanes. It reads nothing from the link, so a page may hold several. */

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { dataVersion } from "../../api/client";
import type { RunKey } from "../../api/queries";
import type { SliceRef } from "../../api/types";
import { TextButton } from "../../components/buttons";
import { useTipCleanup } from "../../components/Tooltip";
import { themeColours } from "../../page/theme";
import { type TimeRange, writeSlice } from "../../state/timeKeys";
import { useSize } from "../useSize";
import type { Camera } from "./camera";
import { LaneName } from "./LaneName";
import { type Lane, lanesBetween, rowTopPx, totalHeightPx } from "./lanes";
import { AXIS_PX } from "./paint/paintGuides";
import { hover, type InputTarget, leave, press, wheel } from "./pointer";
import { Scene } from "./scene";
import { axisOf, exactTime } from "./ticks";
import { type KeyTarget, useKeys } from "./useKeys";

interface Props extends Pick<InputTarget, "camera" | "lanes" | "embedded" | "onChoose" | "onRange"> {
  runKey: RunKey;
  chosen: SliceRef | null;
  range?: TimeRange | null;
  find?: string;
  /** How far down to scroll; followed when it changes. */
  scrollPx?: number;
  onScroll?(scrollPx: number): void;
  onFold(key: string): void;
}

const NAMES_PX = 190;
const REVEAL_MARGIN_PX = 40;

/** `group` names the heading that has scrolled away above the first lane in view. */
function Corner({ camera, widthPx, group }: { camera: Camera; widthPx: number; group?: string }) {
  const { originNs } = axisOf(camera.view.value, widthPx);
  return (
    <div class="timeline-corner">
      <bdi>{group}</bdi>
      {originNs > 0 && <span title="The axis counts from this time in the run.">{exactTime(originNs)}</span>}
    </div>
  );
}

function TileStatus({ scene }: { scene: Scene }) {
  return (
    <>
      <div
        class="timeline-progress"
        role="progressbar"
        aria-label="Loading slices"
        hidden={!scene.loading.value}
      />
      {scene.failure.value && (
        <div class="timeline-failure" role="alert">
          <span>Some slices are missing. {scene.failure.value}</span>
          <TextButton onClick={() => scene.retry()}>Try again</TextButton>
        </div>
      )}
    </>
  );
}

function scrollToRow(scroller: HTMLElement, lane: Lane, depth: number): void {
  const topPx = rowTopPx(lane, depth);
  const roomPx = scroller.clientHeight - AXIS_PX;
  if (topPx < scroller.scrollTop) scroller.scrollTop = topPx - REVEAL_MARGIN_PX;
  else if (topPx + lane.rowPx > scroller.scrollTop + roomPx) {
    scroller.scrollTop = topPx + lane.rowPx - roomPx + Math.min(3 * REVEAL_MARGIN_PX, roomPx / 3);
  }
}

export function LaneStack(props: Props) {
  const { runKey, camera, lanes, chosen, range = null, find = "" } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const [scrollPx, setScrollPx] = useState(0);
  const scene = useMemo(() => new Scene(runKey, camera), [runKey.run, runKey.launch, camera]);
  const outer = useSize(scroller);
  const size = { ...outer, widthPx: outer.widthPx - NAMES_PX };
  const theme = themeColours();

  const input = (): KeyTarget | null =>
    canvas.current &&
    scroller.current && { ...props, range, scene, canvas: canvas.current, scroller: scroller.current };
  function on<E>(handler: (input: InputTarget, event: E) => void) {
    return (event: E) => {
      const current = input();
      if (current) handler(current, event);
    };
  }
  useKeys(input);
  useTipCleanup();

  useLayoutEffect(() => {
    const stopWatchingData = dataVersion.subscribe(() => scene.invalidate());
    const stopWatchingView = camera.view.subscribe(() => {
      on(leave)(null);
      scene.redraw();
    });
    return () => {
      stopWatchingData();
      stopWatchingView();
      camera.stop();
      scene.close();
    };
  }, [scene]);

  useLayoutEffect(() => {
    if (canvas.current)
      scene.update({ canvas: canvas.current, size, theme, lanes, scrollPx, find, chosen, range });
  });

  const measured = outer.heightPx > 0;
  useLayoutEffect(() => {
    const wantedPx = props.scrollPx ?? 0;
    if (scroller.current && wantedPx !== Math.round(scrollPx)) scroller.current.scrollTop = wantedPx;
  }, [props.scrollPx, measured]);

  useEffect(() => {
    const lane = chosen && lanes.find((each) => each.track?.id === chosen.track && chosen.depth < each.rows);
    if (lane && scroller.current && measured) scrollToRow(scroller.current, lane, chosen.depth);
  }, [chosen && writeSlice(chosen), measured]);

  const visible = lanesBetween(lanes, scrollPx, scrollPx + outer.heightPx - AXIS_PX);
  const group = lanes.find((lane) => lane.key === visible[0]?.parents[0]);
  return (
    <div class="timeline-lanes" style={{ "--names": `${NAMES_PX}px`, "--axis": `${AXIS_PX}px` }}>
      <div
        ref={scroller}
        class="timeline-scroller"
        role="application"
        aria-label="Timeline. W and S zoom, A and D pan, Enter chooses a slice and the arrows move from it."
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it has keys of its own.
        tabIndex={0}
        onScroll={({ currentTarget }) => {
          setScrollPx(currentTarget.scrollTop);
          on(leave)(null);
          props.onScroll?.(Math.round(currentTarget.scrollTop));
        }}
      >
        <div style={{ height: `${AXIS_PX + totalHeightPx(lanes)}px`, minHeight: "100%" }}>
          <div class="timeline-window" style={{ height: `${outer.heightPx}px` }}>
            <Corner camera={camera} widthPx={size.widthPx} group={group?.title} />
            <div class="timeline-names">
              {visible.map((lane) => (
                <LaneName key={lane.key} lane={lane} scrollPx={scrollPx} onFold={props.onFold} />
              ))}
            </div>
            <canvas
              ref={canvas}
              onPointerDown={on(press)}
              onPointerMove={on(hover)}
              onPointerLeave={on((current) => {
                camera.anchor = 0.5;
                leave(current);
              })}
              onWheel={on(wheel)}
            />
          </div>
        </div>
      </div>
      <TileStatus scene={scene} />
    </div>
  );
}
