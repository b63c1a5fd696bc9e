import { useQuery } from "../../api/client";
import type { Selection } from "../../api/queries";
import type { Grouping } from "../../api/types";
import { TextButton } from "../../components/buttons";
import { NoticeList } from "../../components/Notices";
import { Panel } from "../../components/Panel";
import { CallsTable } from "../../components/table/CallsTable";
import { csvRows } from "../../components/table/fields";
import { GROUPINGS } from "../../state/groupings";
import { navigate, showRow } from "../../state/link";
import { opDetailText } from "../../text/coverage";
import { formatCount } from "../../text/format";

const ROWS_SHOWN = 15;

export function TopRows({ selection, by }: { selection: Selection; by: Grouping }) {
  const query = useQuery("table", { ...selection, by });
  const table = query.data;
  const title = `Top ${GROUPINGS[by].plural}`;
  const showAll = () =>
    navigate({ view: "ops", as: undefined, by, row: undefined, filter: undefined, sort: undefined });
  const phase = useQuery("run", { run: selection.run, launch: selection.launch }).data?.phases[0];
  const hasOutside = table?.notices.some(({ code }) => code === "outside-steps");
  // These rows have no columns of vector widths.
  const notices = table?.notices.filter(({ code }) => code !== "widths-unknown");
  return (
    <Panel
      id="top"
      csv={table && (() => csvRows(table))}
      title={title}
      subtitle={table && opDetailText(table)}
      query={query}
      actions={
        table?.rows.length ? (
          <>
            {hasOutside && <TextButton onClick={() => navigate({ phase })}>Only {phase} steps</TextButton>}
            <TextButton onClick={showAll}>Show all {formatCount(table.rows.length)}</TextButton>
          </>
        ) : null
      }
    >
      {notices && <NoticeList notices={notices} />}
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
