import { computed } from "@preact/signals";
import { useMemo } from "preact/hooks";
import type { Span } from "../../api/types";
import type { Camera } from "../../charts/timeline/camera";
import { frame, lengthNs } from "../../charts/timeline/viewport";
import { TextButton } from "../../components/buttons";

/** Says where a report lacks slices, so that a thinned step is not taken for an idle one. */
export function ReportDetail({ camera, detailed }: { camera: Camera; detailed: Span[] }) {
  const isCoarse = useMemo(
    () =>
      computed(() => {
        const view = camera.view.value;
        const shown = {
          start_ns: Math.max(view.start_ns, 0),
          end_ns: Math.min(view.end_ns, camera.durationNs),
        };
        const covered = (span: Span) =>
          Math.min(span.end_ns, shown.end_ns) - Math.max(span.start_ns, shown.start_ns);
        return !detailed.some((span) => covered(span) > 0.75 * lengthNs(shown));
      }),
    [camera, detailed],
  ).value;
  if (detailed.some((span) => lengthNs(span) > camera.durationNs)) return null;
  function next() {
    const { start_ns, end_ns } = camera.destination;
    camera.fly(frame(detailed.find((span) => span.start_ns > (start_ns + end_ns) / 2) ?? detailed[0]));
  }
  return (
    <div class="timeline-op-detail">
      {isCoarse && <span class="warning-text">Only the longest slices are in the report here.</span>}
      {detailed.length > 0 && <TextButton onClick={next}>Next step in full</TextButton>}
    </div>
  );
}
