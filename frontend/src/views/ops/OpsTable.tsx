import { useQuery } from "../../api/client";
import type { Grouping, Row, Selection, Table } from "../../api/types";
import { CallsTable } from "../../components/CallsTable";
import { opDetailText, selectionWords } from "../../components/coverage";
import { csvRows, matcher } from "../../components/fields";
import { NoticeList, withCode } from "../../components/Notices";
import { Panel } from "../../components/Panel";
import type { Sort } from "../../components/VirtualTable";
import { downloadCsv } from "../../csv";
import { formatCount } from "../../format";
import { showSlice } from "../../state/link";
import type { RowKeys } from "../../state/rowKeys";
import { GROUPINGS } from "./groupings";

interface Props {
  selection: Selection;
  by: Grouping;
  filter?: string;
  sort?: Sort;
  onSort?(sort: Sort): void;
  marked?: RowKeys;
  /** Told just before a row leads away to the Timeline. */
  onLeave?(row: Row): void;
}

function hints({ rows, columns }: Table) {
  const some = (key: keyof Row) => rows.some((row) => row[key] !== null);
  const text = [
    some("slowest") && "Click a row, or press Enter, for its slowest call.",
    !some("count") &&
      !some("total_s") &&
      "Call counts and wall times are not in these rows; `tb_itt.profile` records them.",
    columns.length === 0 &&
      "No hardware metrics in these rows; `tb-itt doctor` tells what this machine can record.",
  ]
    .filter(Boolean)
    .join(" ");
  return text && withCode(text);
}

export function OpsTable({ selection, by, filter = "", sort, onSort, marked, onLeave }: Props) {
  const query = useQuery("table", { ...selection, by });
  const table = query.data?.rows.length ? query.data : undefined;
  const { plural } = GROUPINGS[by];
  const title = plural[0].toUpperCase() + plural.slice(1);

  function subtitle({ rows, ...table }: Table): string {
    const matches = matcher(filter);
    const kept = rows.filter((row) => matches(row.name)).length;
    const count = `${kept < rows.length ? `${formatCount(kept)} of ` : ""}${formatCount(rows.length)}`;
    return [`${count} ${rows.length === 1 ? "row" : "rows"}`, opDetailText(table)]
      .filter(Boolean)
      .join(" · ");
  }

  function open(row: Row) {
    if (!row.slowest) return;
    onLeave?.(row);
    showSlice(row.slowest);
  }

  return (
    <Panel
      id="table"
      title={title}
      subtitle={table && subtitle(table)}
      query={query}
      footer={table && hints(table)}
      actions={
        table && (
          <button
            type="button"
            class="text-button"
            onClick={() => downloadCsv([...selectionWords(selection), by], csvRows(table, sort, filter))}
          >
            Download CSV
          </button>
        )
      }
    >
      {query.data && <NoticeList notices={query.data.notices} />}
      {query.data && !table && (
        <p class="empty">No {plural} were recorded in this selection. Try a wider one.</p>
      )}
      {table && (
        <CallsTable
          key={by}
          table={table}
          label={title}
          filter={filter}
          sort={sort}
          onSort={onSort}
          marked={marked}
          onRow={table.rows.some((row) => row.slowest) ? open : undefined}
        />
      )}
    </Panel>
  );
}
