import { useMemo } from "preact/hooks";
import type { Selection } from "../../api/types";
import { FieldHelp } from "../../components/CallsTable";
import { selectionWords } from "../../components/coverage";
import { Name } from "../../components/Name";
import { Panel } from "../../components/Panel";
import { type Sort, type TableColumn, VirtualTable } from "../../components/VirtualTable";
import { downloadCsv } from "../../csv";
import { formatCount, formatSeconds, formatShare } from "../../format";
import { showSlice } from "../../state/link";
import { type Branch, type CallTree, pathTo, type TreeRow, visibleRows } from "./callTree";
import { NO_CALLS, useCallTree } from "./useCallTree";

interface Props {
  selection: Selection;
  filter?: string;
  sort?: Sort;
  onSort(sort: Sort): void;
  /** The ids of the branches that were opened or closed. */
  toggled: string[];
  onToggled(ids: string[]): void;
}

const INDENT_PX = 16;
const threadSeconds = (branch: Branch) => pathTo(branch)[0].node.total_s;

function figure(
  key: string,
  label: string,
  help: string,
  text: (branch: Branch) => string,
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
  figure("share", "Of thread", "Total time as a share of its thread's.", (branch) =>
    formatShare(branch.node.total_s, threadSeconds(branch)),
  ),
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

export function TreeTable({ selection, filter = "", onSort, toggled, onToggled, ...props }: Props) {
  const { query, tree, coverage } = useCallTree(selection);
  const chosen = props.sort && SORT_KEYS.includes(props.sort.key) ? props.sort : undefined;
  const sort = chosen ?? { key: "total_s", descending: true };
  const rows = useMemo(
    () => (tree ? visibleRows(tree, new Set(toggled), filter, chosen) : []),
    [tree, toggled.join(), filter, chosen?.key, chosen?.descending],
  );

  const toggle = ({ id }: Branch) =>
    onToggled(toggled.includes(id) ? toggled.filter((other) => other !== id) : [...toggled, id]);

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
      actions={
        tree && (
          <button type="button" class="text-button" onClick={() => download(tree, selection)}>
            Download CSV
          </button>
        )
      }
    >
      {rows.length > 0 && (
        <VirtualTable
          label="Top-down tree"
          items={rows}
          columns={[name, ...FIGURES]}
          sort={sort}
          onSort={(column) => {
            const key = column.key === "share" ? "total_s" : column.key;
            onSort({ key, descending: sort.key === key ? !sort.descending : column.numeric });
          }}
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
