import { useMemo } from "preact/hooks";
import { useQuery } from "../../api/client";
import type { ChangedFrame, Comparison } from "../../api/types";
import { buildTree, type CallNode, pathTo } from "../../charts/flame/callTree";
import { FlameCanvas } from "../../charts/flame/FlameCanvas";
import type { FrameStyle } from "../../charts/flame/flamePaint";
import { TextButton } from "../../components/buttons";
import { Select } from "../../components/controls";
import { Legend, TipFacts } from "../../components/Facts";
import { Panel, Showing } from "../../components/Panel";
import { colourOfChange } from "../../page/colours";
import { baselineKeys, useSides } from "../../state/baseline";
import { navigate } from "../../state/link";
import { useLink } from "../../state/pinned";
import { formatDelta, formatSeconds } from "../../text/format";

const LEGEND = [
  { label: "Slower, or new", colour: colourOfChange(1) },
  { label: "The same", colour: colourOfChange(0) },
  { label: "Faster, or gone", colour: colourOfChange(-1) },
];

function styleOf({ before_name, after_name }: Comparison): FrameStyle {
  const times = (branch: CallNode) => {
    const { before_s, after_s } = branch.node as CallNode["node"] & ChangedFrame;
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

export function DiffFlame({ comparison }: { comparison: Comparison }) {
  const { first, second } = useSides();
  const query = useQuery("compare_flame", { ...second, ...baselineKeys(first) });
  const tree = useMemo(() => {
    const nodes = query.data?.nodes.map((node) => ({ ...node, count: null, self_s: null, slowest: null }));
    return nodes && buildTree({ nodes });
  }, [query.data]);
  const frameStyle = useMemo(() => styleOf(comparison), [comparison]);
  const { frame: chosen } = useLink();
  const focus = tree?.byId.get(chosen ?? "") ?? tree?.roots[0];
  const root = focus && pathTo(focus)[0];
  const zoom = (frame: string) => navigate({ frame });
  if (tree && !focus) return null;
  return (
    <Showing what="frame" keys={{ frame: focus?.id }}>
      {" "}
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
              {focus !== root && <TextButton onClick={() => zoom(root.id)}>Reset zoom</TextButton>}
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
        {focus && (
          <FlameCanvas focus={focus} filter="" frameStyle={frameStyle} onFocus={({ id }) => zoom(id)} />
        )}
      </Panel>
    </Showing>
  );
}
