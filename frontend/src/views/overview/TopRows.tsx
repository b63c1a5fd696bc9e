import { useQuery } from "../../api/client";
import type { Grouping, Selection } from "../../api/types";
import { CallsTable } from "../../components/CallsTable";
import { opDetailText } from "../../components/coverage";
import { csvRows } from "../../components/fields";
import { NoticeList } from "../../components/Notices";
import { Panel } from "../../components/Panel";
import { formatCount } from "../../format";
import { navigate, showRow } from "../../state/link";
import { GROUPINGS } from "../ops/groupings";

const ROWS_SHOWN = 15;

export function TopRows({ selection, by }: { selection: Selection; by: Grouping }) {
  const query = useQuery("table", { ...selection, by });
  const table = query.data;
  const title = `Top ${GROUPINGS[by].plural}`;
  const showAll = () =>
    navigate({ view: "ops", as: undefined, by, row: undefined, filter: undefined, sort: undefined });
  return (
    <Panel
      id="top"
      csv={table && (() => csvRows(table))}
      title={title}
      subtitle={table && opDetailText(table)}
      query={query}
      actions={
        table?.rows.length ? (
          <button type="button" class="text-button" onClick={showAll}>
            Show all {formatCount(table.rows.length)}
          </button>
        ) : null
      }
    >
      {table && <NoticeList notices={table.notices} />}
      {table?.rows.length === 0 && (
        <p class="empty">No {GROUPINGS[by].plural} were recorded in this selection.</p>
      )}
      {table?.rows.length ? (
        <CallsTable
          table={table}
          label={title}
          compact
          limit={ROWS_SHOWN}
          onRow={(row) => showRow(row, by)}
        />
      ) : null}
    </Panel>
  );
}
