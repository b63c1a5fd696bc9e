import type { Selection } from "../../api/types";
import { Panel } from "../../components/Panel";
import { Select } from "../../components/Select";
import { formatSeconds } from "../../format";
import { showSlice } from "../../state/link";
import { pathTo } from "./callTree";
import { FlameCanvas } from "./FlameCanvas";
import { NO_CALLS, useCallTree } from "./useCallTree";

interface Props {
  selection: Selection;
  filter?: string;
  /** The id of the branch that fills the width. */
  zoom?: string;
  onZoom(id: string): void;
}

/** One thread at a time: side by side, parallel threads would read as elapsed time. */
export function FlameGraph({ selection, filter = "", zoom, onZoom }: Props) {
  const { query, tree, coverage } = useCallTree(selection);
  const focus = tree?.byId.get(zoom ?? "") ?? tree?.roots[0];
  const thread = focus && pathTo(focus)[0];
  const slowest = focus?.parent && focus.node.slowest;
  return (
    <Panel
      id="flame"
      title="Flame graph"
      subtitle={coverage}
      query={query}
      footer="Width is total wall time, longest first. Click a frame to zoom in, and one above it to zoom out."
      actions={
        tree &&
        thread && (
          <>
            {slowest && (
              <button type="button" class="text-button flame-open" onClick={() => showSlice(slowest)}>
                Slowest call of {focus.node.name}
              </button>
            )}
            {focus !== thread && (
              <button type="button" class="text-button" onClick={() => onZoom(thread.id)}>
                Reset zoom
              </button>
            )}
            <Select
              label="Thread"
              value={thread.id}
              options={tree.roots.map(({ id, node }) => ({
                value: id,
                text: `${node.name} · ${formatSeconds(node.total_s)}`,
              }))}
              onChange={onZoom}
            />
          </>
        )
      }
    >
      {focus && <FlameCanvas focus={focus} filter={filter} onFocus={({ id }) => onZoom(id)} />}
      {tree && !focus && <p class="empty">{NO_CALLS}</p>}
    </Panel>
  );
}
