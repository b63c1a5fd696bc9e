import type { Lane } from "./lanes";
import { formatCounter } from "./paint/paintCounter";

interface Props {
  lane: Lane;
  scrollPx: number;
  onFold(key: string): void;
}

const NAME_PX = 24;

export function LaneName({ lane, scrollPx, onFold }: Props) {
  const note = lane.counter ? `up to ${formatCounter(lane.counter.max, lane.counter)}` : lane.subtitle;
  const text = (
    <>
      <bdi>{lane.title}</bdi> <bdi class="muted">{note}</bdi>
    </>
  );
  // The name of a tall lane stays in sight while any of the lane does.
  const hiddenPx = Math.max(0, Math.min(scrollPx - lane.topPx, lane.heightPx - NAME_PX - 1));
  return (
    <div
      class={`timeline-lane timeline-lane-${lane.kind}`}
      data-lane={lane.key}
      title={`${lane.title} ${note}`}
      style={{
        top: `${lane.topPx - scrollPx}px`,
        height: `${lane.heightPx}px`,
        paddingTop: `${hiddenPx}px`,
        "--level": lane.parents.length,
      }}
    >
      {lane.folded === null ? (
        <div>{text}</div>
      ) : (
        <button type="button" aria-expanded={!lane.folded} onClick={() => onFold(lane.key)}>
          {text}
        </button>
      )}
    </div>
  );
}
