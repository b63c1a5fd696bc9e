/** The whole run, with its epochs and step times, and a window over the part in view. */

import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { useQuery } from "../../api/client";
import type { EpochSpan, Span } from "../../api/types";
import { ceilingOf } from "../../charts/axes";
import type { Camera } from "../../charts/timeline/camera";
import { followDrag } from "../../charts/timeline/drag";
import { blankSurface, type Surface } from "../../charts/timeline/paint/surface";
import { axisOf, exactTime } from "../../charts/timeline/ticks";
import { around, frame, lengthNs, middleNs, timeAt, xAt } from "../../charts/timeline/viewport";
import { useSize } from "../../charts/useSize";
import { PART_COLOURS } from "../../page/colours";
import { type ThemeColours, themeColours } from "../../page/theme";
import { selection } from "../../state/link";
import { formatNs } from "../../text/format";
import { type Step, stepsOf } from "./opSteps";

const MIN_WINDOW_PX = 8;
const EPOCH_ROW_PX = 18;
const STEP_ROW_PX = 22;
const TICK_ROW_PX = 17;
const KEY_PAN_WIDTHS = 0.25;

function paintMap(
  surface: Surface,
  theme: ThemeColours,
  bounds: Span,
  epochs: EpochSpan[],
  widthPx: number,
): void {
  const { context, width, height, px, hairline } = surface;
  const xOf = (timeNs: number) => Math.round(xAt(bounds, width, timeNs));
  for (const { timeNs, label } of axisOf(bounds, widthPx).ticks) {
    context.fillStyle = theme.border;
    context.fillRect(xOf(timeNs), height - px(TICK_ROW_PX), hairline, height);
    context.fillStyle = theme.muted;
    context.fillText(label, xOf(timeNs) + px(5), height - px(TICK_ROW_PX / 2));
  }
  context.fillStyle = `${theme.muted}30`;
  for (const { start_ns, end_ns } of epochs) {
    const length = xOf(end_ns) - xOf(start_ns);
    context.fillRect(xOf(start_ns), px(3), Math.max(length - px(2), 1), px(EPOCH_ROW_PX));
  }
  context.fillStyle = theme.text;
  let freeFrom = 0;
  for (const { start_ns, end_ns, epoch } of epochs) {
    const left = xOf(start_ns) + px(5);
    if (left < freeFrom) continue;
    const label = xOf(end_ns) - left > px(70) ? `Epoch ${epoch}` : String(epoch);
    context.fillText(label, left, px(4 + EPOCH_ROW_PX / 2));
    freeFrom = left + context.measureText(label).width + px(10);
  }
}

/** Each step is a bar as tall as it is long, with its wait for data at the foot. */
function paintSteps({ context, width, px }: Surface, bounds: Span, steps: Step[]): void {
  const lengths = steps.map(lengthNs);
  const tallestNs = ceilingOf(lengths) ?? lengths.reduce((a, b) => Math.max(a, b), 1);
  const bottom = px(EPOCH_ROW_PX + STEP_ROW_PX + 5);
  const bars = (colour: string, sizeNs: (step: Step) => number) => {
    context.fillStyle = colour;
    for (const step of steps) {
      const [left, right] = [step.start_ns, step.end_ns].map((ns) => Math.round(xAt(bounds, width, ns)));
      const height = Math.min(sizeNs(step) / tallestNs, 1) * px(STEP_ROW_PX);
      context.fillRect(left, bottom - height, Math.max(right - left - 1, 1), height);
    }
  };
  bars(PART_COLOURS.other, lengthNs);
  bars(PART_COLOURS.wait, (step) => step.waitNs);
}

function Window({ camera, widthPx }: { camera: Camera; widthPx: number }) {
  const view = camera.view.value;
  const windowPx = Math.max((lengthNs(view) / lengthNs(camera.bounds)) * widthPx, MIN_WINDOW_PX);
  const leftPx = xAt(camera.bounds, widthPx, middleNs(view)) - windowPx / 2;
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
    event.preventDefault();
    camera.panBy(event.key === "ArrowLeft" ? -KEY_PAN_WIDTHS : KEY_PAN_WIDTHS);
  }
  return (
    <div
      class="timeline-map-window"
      role="slider"
      tabIndex={0}
      aria-label="Part of the run in view"
      aria-valuemin={0}
      aria-valuemax={camera.durationNs}
      aria-valuenow={Math.round(middleNs(view))}
      aria-valuetext={`${formatNs(lengthNs(view))} around ${exactTime(Math.max(middleNs(view), 0))}`}
      data-grip="both"
      style={{ left: `${leftPx}px`, width: `${windowPx}px` }}
      onKeyDown={onKeyDown}
    >
      <span data-grip="start" />
      <span data-grip="end" />
    </div>
  );
}

function Length({ camera }: { camera: Camera }) {
  return <strong>{formatNs(Math.min(lengthNs(camera.view.value), camera.durationNs))}</strong>;
}

function press(camera: Camera, epochs: EpochSpan[], start: PointerEvent): void {
  if (start.button !== 0) return;
  const box = (start.currentTarget as Element).getBoundingClientRect();
  const timeOf = ({ clientX }: PointerEvent) =>
    timeAt(camera.bounds, box.width, Math.max(0, Math.min(clientX - box.left, box.width)));
  const between = (aNs: number, bNs: number) => ({
    start_ns: Math.min(aNs, bNs),
    end_ns: Math.max(aNs, bNs),
  });
  const view = camera.view.peek();
  const pressedNs = timeOf(start);
  const { grip } = (start.target as HTMLElement).dataset;
  // A window with no room to move would leave nowhere to draw a new one.
  const roomy = lengthNs(view) < 0.95 * lengthNs(camera.bounds);

  followDrag(start, {
    move(event) {
      const shiftNs = timeOf(event) - pressedNs;
      if (grip === "start") camera.jump(between(view.start_ns + shiftNs, view.end_ns));
      else if (grip === "end") camera.jump(between(view.start_ns, view.end_ns + shiftNs));
      else if (grip && roomy) camera.jump(around(middleNs(view) + shiftNs, lengthNs(view)));
      else camera.jump(between(pressedNs, timeOf(event)));
    },
    end(outcome) {
      if (outcome !== "click") return;
      const onEpochs = start.clientY - box.top <= EPOCH_ROW_PX + 3;
      const epoch = onEpochs && epochs.find((each) => each.start_ns <= pressedNs && pressedNs <= each.end_ns);
      camera.fly(epoch ? frame(epoch, 0.98) : around(pressedNs, lengthNs(view)));
    },
  });
}

export function Minimap({
  camera,
  epochs,
  hasSteps,
}: {
  camera: Camera;
  epochs: EpochSpan[];
  hasSteps: boolean;
}) {
  const map = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(map);
  const theme = themeColours();
  const overview = useQuery("overview", { ...selection.value, epoch: undefined, phase: undefined }).data;
  const steps = useMemo(() => (overview ? stepsOf(overview) : []), [overview]);

  useLayoutEffect(() => {
    const surface = canvas.current && blankSurface(canvas.current, size, theme.panel);
    if (!surface) return;
    paintMap(surface, theme, camera.bounds, epochs, size.widthPx);
    paintSteps(surface, camera.bounds, steps);
  }, [size, theme, epochs, steps, camera.durationNs]);

  return (
    <div
      class="timeline-minimap"
      style={{ height: `${EPOCH_ROW_PX + (hasSteps ? STEP_ROW_PX : 0) + TICK_ROW_PX + 6}px` }}
    >
      <div class="timeline-map-length">
        <Length camera={camera} /> <span class="muted">of {formatNs(camera.durationNs)}</span>
      </div>
      <div ref={map} class="timeline-map" onPointerDown={(event) => press(camera, epochs, event)}>
        <canvas ref={canvas} />
        <Window camera={camera} widthPx={size.widthPx} />
      </div>
    </div>
  );
}
