import { useMemo } from "preact/hooks";
import type { Selection } from "../../api/queries";
import { type CallNode, type CallTree, pathTo } from "../../charts/flame/callTree";
import { TextButton } from "../../components/buttons";
import { Name } from "../../components/Name";
import { Panel } from "../../components/Panel";
import { FieldHelp } from "../../components/table/CallsTable";
import { parseSort, sortText } from "../../components/table/sorting";
import { type TableColumn, VirtualTable } from "../../components/table/VirtualTable";
import { downloadCsv } from "../../page/download";
import { adjust, navigate, showSlice, toggledIn } from "../../state/link";
import { useLink, useSelection } from "../../state/pinned";
import { selectionWords } from "../../text/coverage";
import { formatCount, formatSeconds, formatShare } from "../../text/format";
import { type TreeRow, visibleRows } from "./treeRows";
import { NO_CALLS, useCallTree } from "./useCallTree";

const INDENT_PX = 16;
const threadSeconds = (branch: CallNode) => pathTo(branch)[0].node.total_s;

function figure(
  key: string,
  label: string,
  help: string,
  text: (branch: CallNode) => string,
): TableColumn<TreeRow> {
  const cell = ({ branch }: TreeRow) => <span>{text(branch)}</span>;
  return { key, label, help: <FieldHelp field={{ label, help }} />, numeric: true, widthPx: 100, cell };
}

const FIGURES: TableColumn<TreeRow>[] = [
  figure("count", "Calls", "How many calls were made from the row above it in the tree.", ({ node }) =>
    formatCount(node.count),
  ),
  {
    ...figure("total_s", "Total", "Wall time in these calls, with what they called.", ({ node }) =>
      formatSeconds(node.total_s),
    ),
    widthPx: 200,
    bar: ({ branch }) => Math.min(branch.node.total_s / (threadSeconds(branch) || 1), 1),
  },
  {
    ...figure("share", "Of thread", "Total time as a share of its thread's.", (branch) =>
      formatShare(branch.node.total_s, threadSeconds(branch)),
    ),
    sortsAs: "total_s",
  },
  figure("self_s", "Self", "Wall time in these calls, without what they called.", ({ node }) =>
    formatSeconds(node.self_s),
  ),
];
const SORT_KEYS = ["name", "count", "total_s", "self_s"];

function download(tree: CallTree, selection: Selection): void {
  const rows = [...tree.byId.values()].map((branch) => {
    const { name, count, total_s, self_s } = branch.node;
    const path = pathTo(branch).map(({ node }) => node.name);
    return [name, branch.node.domain, path.join(" > "), count, total_s, self_s];
  });
  downloadCsv(
    [...selectionWords(selection), "tree"],
    [["name", "domain", "path", "count", "total_s", "self_s"], ...rows],
  );
}

export function TreeTable() {
  const keys = useLink();
  const selection = useSelection();
  const { query, tree, coverage } = useCallTree(selection);
  const filter = keys.filter ?? "";
  const toggledIds = new Set(keys.toggled?.split("."));
  const linked = parseSort(keys.sort);
  const chosen = linked && SORT_KEYS.includes(linked.key) ? linked : undefined;
  const sort = chosen ?? { key: "total_s", descending: true };
  const rows = useMemo(
    () => (tree ? visibleRows(tree, toggledIds, filter, chosen) : []),
    [tree, keys.toggled, filter, keys.sort],
  );

  const toggle = ({ id }: CallNode) => adjust({ toggled: toggledIn(toggledIds, id).join(".") || undefined });

  function onKey(key: string, index: number) {
    const { branch, expanded } = rows[index];
    if (key === "ArrowRight" && expanded) return index + 1;
    if (key === "ArrowLeft" && !expanded)
      return branch.parent ? rows.findIndex((row) => row.branch === branch.parent) : index;
    if (!["ArrowRight", "ArrowLeft", " "].includes(key)) return undefined;
    if (expanded !== undefined) toggle(branch);
    return index;
  }

  const name: TableColumn<TreeRow> = {
    key: "name",
    label: "Name",
    help: "Each thread, and under each row what it called.",
    numeric: false,
    widthPx: 360,
    cell: ({ branch, expanded }) => (
      <button
        type="button"
        tabIndex={-1}
        class={expanded === undefined ? "branch" : `branch ${expanded ? "open" : "closed"}`}
        style={{ paddingLeft: `min(${branch.depth * INDENT_PX}px, 70%)` }}
        onMouseDown={(event) => event.preventDefault()}
        onClick={(event) => {
          if (expanded === undefined) return;
          event.stopPropagation();
          event.currentTarget.closest("tr")?.focus();
          toggle(branch);
        }}
      >
        <Name named={branch.node} />
      </button>
    ),
  };

  return (
    <Panel
      id="tree"
      title="Top-down tree"
      subtitle={coverage}
      query={query}
      footer="Click a name, or use ← and →, to open and close it. Click a row's figures, or press Enter, for its slowest call."
      actions={tree && <TextButton onClick={() => download(tree, selection)}>Download CSV</TextButton>}
    >
      {rows.length > 0 && (
        <VirtualTable
          label="Top-down tree"
          items={rows}
          columns={[name, ...FIGURES]}
          sort={sort}
          onSort={(next) => navigate({ sort: sortText(next) })}
          nesting={({ branch, expanded }) => ({ level: branch.depth + 1, expanded })}
          onKey={onKey}
          onOpen={({ branch }) => branch.node.slowest && showSlice(branch.node.slowest)}
        />
      )}
      {tree && rows.length === 0 && (
        <p class="empty">{tree.roots.length ? `No name contains “${filter}”.` : NO_CALLS}</p>
      )}
    </Panel>
  );
}
