import { pathTo } from "../../charts/flame/callTree";
import { FlameCanvas } from "../../charts/flame/FlameCanvas";
import { TextButton } from "../../components/buttons";
import { Select } from "../../components/controls";
import { Panel, Showing } from "../../components/Panel";
import { navigate, showSlice } from "../../state/link";
import { useLink, useSelection } from "../../state/pinned";
import { formatSeconds } from "../../text/format";
import { NO_CALLS, useCallTree } from "./useCallTree";

const onZoom = (zoom: string) => navigate({ zoom });

/** One thread at a time: side by side, parallel threads would read as elapsed time. */
export function FlameGraph() {
  const { filter = "", zoom } = useLink();
  const { query, tree, coverage } = useCallTree(useSelection());
  const focus = tree?.byId.get(zoom ?? "") ?? tree?.roots[0];
  const thread = focus && pathTo(focus)[0];
  const slowest = focus?.parent && focus.node.slowest;
  return (
    <Showing what="frame" keys={{ zoom: zoom && focus?.id }}>
      {" "}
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
                <TextButton class="flame-open" onClick={() => showSlice(slowest)}>
                  Slowest call of {focus.node.name}
                </TextButton>
              )}
              {focus !== thread && <TextButton onClick={() => onZoom(thread.id)}>Reset zoom</TextButton>}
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
    </Showing>
  );
}
