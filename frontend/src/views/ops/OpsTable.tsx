import { useQuery } from "../../api/client";
import type { Grouping, Row, Table } from "../../api/types";
import { TextButton } from "../../components/buttons";
import { NoticeList, withCode } from "../../components/Notices";
import { Panel } from "../../components/Panel";
import { CallsTable } from "../../components/table/CallsTable";
import { csvRows } from "../../components/table/fields";
import { parseSort, sortText } from "../../components/table/sorting";
import { downloadCsv } from "../../page/download";
import { GROUPINGS } from "../../state/groupings";
import { adjust, navigate, showSlice } from "../../state/link";
import { useLink, useSelection } from "../../state/pinned";
import { rowKeys } from "../../state/rowKeys";
import { opDetailText, selectionWords } from "../../text/coverage";
import { formatCount, joined } from "../../text/format";
import { filterMatcher } from "../../text/search";

function hints({ rows, columns }: Table) {
  const some = (key: keyof Row) => rows.some((row) => row[key] !== null);
  const text = joined(" ", [
    some("slowest") && "Click a row, or press Enter, for its slowest call.",
    !some("count") &&
      !some("total_s") &&
      "Call counts and wall times are not in these rows; `tb_itt.profile` records them.",
    columns.length === 0 &&
      "No hardware metrics in these rows; `tb-itt doctor` tells what this machine can record.",
  ]);
  return text && withCode(text);
}

export function OpsTable({ by }: { by: Grouping }) {
  const keys = useLink();
  const selection = useSelection();
  const [filter, sort] = [keys.filter ?? "", parseSort(keys.sort)];
  const query = useQuery("table", { ...selection, by });
  const table = query.data?.rows.length ? query.data : undefined;
  const { plural } = GROUPINGS[by];
  const title = plural[0].toUpperCase() + plural.slice(1);

  function subtitle({ rows, ...table }: Table): string {
    const matches = filterMatcher(filter);
    const kept = rows.filter((row) => matches(row.name)).length;
    const count = `${kept < rows.length ? `${formatCount(kept)} of ` : ""}${formatCount(rows.length)}`;
    return joined(" · ", [`${count} ${rows.length === 1 ? "row" : "rows"}`, opDetailText(table)]);
  }

  function open(row: Row) {
    if (!row.slowest) return;
    // Back then returns to this row.
    adjust(rowKeys(row));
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
          <TextButton
            onClick={() => downloadCsv([...selectionWords(selection), by], csvRows(table, sort, filter))}
          >
            Download CSV
          </TextButton>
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
          onSort={(next) => navigate({ sort: sortText(next) })}
          marked={keys}
          onRow={table.rows.some((row) => row.slowest) ? open : undefined}
        />
      )}
    </Panel>
  );
}
