/** Ops may be recorded in only some steps. This finds the ones worth zooming into. */

import type { Overview, Span } from "../../api/types";
import { middleNs, overlaps } from "../../charts/timeline/viewport";

export interface Step extends Span {
  waitNs: number;
  hasOps: boolean;
}

/** In time order. Of a long run the overview lists only some. */
export function stepsOf(overview: Overview): Step[] {
  return overview.phases
    .flatMap(({ series }) =>
      series.start_ns.map((start_ns, position) => ({
        start_ns,
        end_ns: series.end_ns[position],
        waitNs: (series.parts.wait[position] ?? 0) * 1e9,
        hasOps: series.has_ops[position],
      })),
    )
    .sort((a, b) => a.start_ns - b.start_ns);
}

export function lacksOps(steps: Step[], view: Span): boolean {
  const inView = steps.filter((step) => overlaps(step, view));
  return inView.length > 0 && !inView.some((step) => step.hasOps);
}

/** The first step with ops that starts after the middle of the view, wrapping around. */
export function nextWithOps(steps: Step[], view: Span): Step | undefined {
  return (
    steps.find((step) => step.hasOps && step.start_ns > middleNs(view)) ?? steps.find((step) => step.hasOps)
  );
}
