import { Name } from "../../components/Name";
import { formatNs } from "../../format";
import { formatCounter } from "./paintCounter";
import type { Hit } from "./scene";
import { isMark } from "./slices";
import { exactTime } from "./ticks";
import { lengthNs } from "./viewport";

export function HitTip({ hit: { lane, slice, stair } }: { hit: Hit }) {
  if (slice) {
    const duration = formatNs(lengthNs(slice));
    const time = slice.unfinished ? `Unfinished after ${duration}` : isMark(slice) ? "Instant" : duration;
    return (
      <div class="timeline-tip">
        <Name named={slice.named} />
        <strong>{time}</strong> <span class="muted">at {exactTime(slice.start_ns)}</span>
      </div>
    );
  }
  if (!stair || !lane.counter) return null;
  return (
    <div class="timeline-tip">
      <div>{lane.counter.name}</div>
      <strong>{formatCounter(stair.value, lane.counter)}</strong>
      {stair.peak !== stair.value && (
        <span class="muted"> after a peak of {formatCounter(stair.peak, lane.counter)}</span>
      )}
    </div>
  );
}
