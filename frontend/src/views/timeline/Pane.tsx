/** The pane under the lanes. Its top edge can be dragged. */

import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { followDrag } from "../../charts/timeline/drag";
import { TextButton } from "../../components/buttons";

interface Props {
  label: string;
  heading: ComponentChildren;
  onZoom?(): void;
  onClose(): void;
  children: ComponentChildren;
}

const MIN_HEIGHT_PX = 80;
const KEY_STEP_PX = 28;
const USUAL_HEIGHT_PX = 270;
const draggedPx = signal<number | null>(null);

function resize(wantedPx: number): void {
  draggedPx.value = Math.round(Math.max(MIN_HEIGHT_PX, Math.min(wantedPx, 0.7 * innerHeight)));
}

export function Pane({ label, heading, onZoom, onClose, children }: Props) {
  const heightPx = draggedPx.value ?? Math.min(USUAL_HEIGHT_PX, Math.round(0.3 * innerHeight));
  return (
    <section class="timeline-pane" aria-label={label} style={{ height: `${heightPx}px` }}>
      <hr
        tabIndex={0}
        aria-label="Height of the pane"
        aria-valuemin={MIN_HEIGHT_PX}
        aria-valuemax={innerHeight}
        aria-valuenow={heightPx}
        onPointerDown={(press) => {
          followDrag(press, { move: (event) => resize(heightPx + press.clientY - event.clientY) });
        }}
        onKeyDown={({ key }) => {
          if (key === "ArrowUp") resize(heightPx + KEY_STEP_PX);
          if (key === "ArrowDown") resize(heightPx - KEY_STEP_PX);
        }}
      />
      <header>
        {heading}
        <span class="spacer" />
        {onZoom && (
          <TextButton title="Zoom to it (F)" onClick={onZoom}>
            Zoom to it
          </TextButton>
        )}
        <button type="button" class="timeline-close" aria-label="Close" title="Close (Esc)" onClick={onClose}>
          ×
        </button>
      </header>
      {children}
    </section>
  );
}
