import { computed } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { useQuery } from "../../api/client";
import type { Overview } from "../../api/types";
import type { Camera } from "../../charts/timeline/camera";
import { frame } from "../../charts/timeline/viewport";
import { TextButton } from "../../components/buttons";
import { selection } from "../../state/link";
import { stepCounts } from "../../text/coverage";
import { counted, formatCount } from "../../text/format";
import { lacksOps, nextWithOps, stepsOf } from "./opSteps";

function NextStep({ overview, camera }: { overview: Overview; camera: Camera }) {
  const steps = useMemo(() => stepsOf(overview), [overview]);
  const lacking = useMemo(() => computed(() => lacksOps(steps, camera.view.value)), [steps, camera]).value;
  if (!steps.some((step) => step.hasOps)) return null;
  return (
    <>
      {lacking && <span class="warning-text">None in view.</span>}
      <TextButton
        onClick={() => {
          const step = nextWithOps(steps, camera.destination);
          if (step) camera.fly(frame(step));
        }}
      >
        Next step with ops
      </TextButton>
    </>
  );
}

/** Says how many steps have ops, so that an empty step is not taken for an idle one. */
export function OpDetail({ camera }: { camera: Camera }) {
  const { data, error } = useQuery("overview", selection.value);
  if (error) return <span class="error-text">{error}</span>;
  if (!data) return null;
  const { steps, steps_with_ops: withOps } = stepCounts(data);
  if (!steps) return null;
  return (
    <div class="timeline-op-detail">
      <span class="muted">
        Op detail in {formatCount(withOps)} of {counted(steps, "step")}.
      </span>
      {withOps < steps && <NextStep overview={data} camera={camera} />}
    </div>
  );
}
