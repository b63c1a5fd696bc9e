import { computed } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { useQuery } from "../../api/client";
import type { Overview } from "../../api/types";
import { counted, formatCount } from "../../format";
import { selection } from "../../state/link";
import type { Camera } from "./camera";
import { lacksOps, nextWithOps, stepsOf } from "./opSteps";
import { frame } from "./viewport";

function NextStep({ overview, camera }: { overview: Overview; camera: Camera }) {
  const steps = useMemo(() => stepsOf(overview), [overview]);
  const lacking = useMemo(() => computed(() => lacksOps(steps, camera.view.value)), [steps, camera]).value;
  if (!steps.some((step) => step.hasOps)) return null;
  return (
    <>
      {lacking && <span class="timeline-warning">None in view.</span>}
      <button
        type="button"
        class="text-button"
        onClick={() => {
          const step = nextWithOps(steps, camera.destination);
          if (step) camera.fly(frame(step));
        }}
      >
        Next step with ops
      </button>
    </>
  );
}

/** Says how many steps have ops, so that an empty step is not taken for an idle one. */
export function OpDetail({ camera }: { camera: Camera }) {
  const { data, error } = useQuery("overview", selection.value);
  if (error) return <span class="timeline-error">{error}</span>;
  const steps = data?.phases.reduce((sum, phase) => sum + phase.steps, 0);
  if (!data || !steps) return null;
  const withOps = data.phases.reduce((sum, phase) => sum + phase.steps_with_ops, 0);
  return (
    <div class="timeline-op-detail">
      <span class="muted">
        Op detail in {formatCount(withOps)} of {counted(steps, "step")}.
      </span>
      {withOps < steps && <NextStep overview={data} camera={camera} />}
    </div>
  );
}
