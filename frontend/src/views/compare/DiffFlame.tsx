import { useMemo } from "preact/hooks";
import { useQuery } from "../../api/client";
import type { Baseline, ChangedFrame, Comparison, Selection } from "../../api/types";
import { colourOfChange } from "../../colours";
import { Legend, TipFacts } from "../../components/Facts";
import { Panel } from "../../components/Panel";
import { Select } from "../../components/Select";
import { formatSeconds } from "../../format";
import { navigate } from "../../state/link";
import { useLink } from "../../state/pinned";
import { type Branch, buildTree, pathTo } from "../ops/callTree";
import { FlameCanvas } from "../ops/FlameCanvas";
import type { Look } from "../ops/flamePaint";
import { formatDelta } from "./wording";

const LEGEND = [
  { label: "Slower, or new", colour: colourOfChange(1) },
  { label: "The same", colour: colourOfChange(0) },
  { label: "Faster, or gone", colour: colourOfChange(-1) },
];

function lookOf({ before_name, after_name }: Comparison): Look {
  const times = (branch: Branch) => {
    const { before_s, after_s } = branch.node as Branch["node"] & ChangedFrame;
    return { before_s, after_s, delta_s: after_s - before_s };
  };
  return {
    colour(branch) {
      const { before_s, after_s, delta_s } = times(branch);
      return colourOfChange(delta_s / (Math.max(before_s, after_s) || 1));
    },
    figure: (branch) => formatDelta(times(branch).delta_s),
    tip(branch) {
      const { before_s, after_s, delta_s } = times(branch);
      const facts = [
        { label: before_name, value: formatSeconds(before_s) },
        { label: after_name, value: formatSeconds(after_s) },
        { label: "Change", value: formatDelta(delta_s) },
      ];
      return <TipFacts title={branch.node.name} facts={facts} />;
    },
  };
}

export function DiffFlame({ comparison, pair }: { comparison: Comparison; pair: Selection & Baseline }) {
  const query = useQuery("compare_flame", pair);
  const tree = useMemo(() => {
    const nodes = query.data?.nodes.map((node) => ({ ...node, count: null, self_s: null, slowest: null }));
    return nodes && buildTree({ nodes });
  }, [query.data]);
  const look = useMemo(() => lookOf(comparison), [comparison]);
  const { frame: chosen } = useLink();
  const focus = tree?.byId.get(chosen ?? "") ?? tree?.roots[0];
  const root = focus && pathTo(focus)[0];
  const zoom = (frame: string) => navigate({ frame });
  if (tree && !focus) return null;
  return (
    <Panel
      id="diff-flame"
      title="Differential flame graph"
      subtitle={<Legend entries={LEGEND} />}
      query={query}
      footer="Times are as measured, noise included. A frame is as wide as the longer side of everything under it. Click one to zoom in."
      actions={
        tree &&
        root && (
          <>
            {focus !== root && (
              <button type="button" class="text-button" onClick={() => zoom(root.id)}>
                Reset zoom
              </button>
            )}
            {tree.roots.length > 1 && (
              <Select
                label="Step"
                value={root.id}
                options={tree.roots.map(({ id, node }) => ({ value: id, text: node.name }))}
                onChange={zoom}
              />
            )}
          </>
        )
      }
    >
      {focus && <FlameCanvas focus={focus} filter="" look={look} onFocus={({ id }) => zoom(id)} />}
    </Panel>
  );
}
