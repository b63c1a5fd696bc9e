import { useQuery } from "../../api/client";
import type { Table } from "../../api/types";
import type { Camera } from "../../charts/timeline/camera";
import { exactTime } from "../../charts/timeline/ticks";
import { frame, lengthNs } from "../../charts/timeline/viewport";
import { TextButton } from "../../components/buttons";
import { NoticeList, Pending } from "../../components/Notices";
import { CallsTable } from "../../components/table/CallsTable";
import { csvRows } from "../../components/table/fields";
import { parseSort, sortText } from "../../components/table/sorting";
import { downloadCsv } from "../../page/download";
import { adjust, linkKey, runKey, selection } from "../../state/link";
import type { TimeRange } from "../../state/timeKeys";
import { counted, formatCount, formatNs } from "../../text/format";
import { changePlace, choose } from "./linkState";
import { Pane } from "./Pane";

const linkedOrder = linkKey("order");

function Calls({ camera, table }: { camera: Camera; table: Table }) {
  return (
    <>
      <NoticeList notices={table.notices} />
      {table.rows.length === 0 ? (
        <p class="empty">Nothing was recorded in this range.</p>
      ) : (
        <CallsTable
          table={table}
          label="Calls in the range"
          sort={parseSort(linkedOrder.value)}
          onSort={(sort) => adjust({ order: sortText(sort) })}
          onRow={(row) => changePlace(camera, { find: `"${row.name}"` })}
        />
      )}
    </>
  );
}

export function RangePane({ camera, range }: { camera: Camera; range: TimeRange }) {
  const { start_ns, end_ns, tracks } = range;
  const { data, error } = useQuery("range", {
    ...runKey.value,
    start_ns,
    end_ns,
    ...(tracks ? { tracks: tracks.join(",") } : { rank: selection.value.rank }),
  });

  const heading = (
    <>
      <h2>{formatNs(lengthNs(range))}</h2>
      <span class="muted">
        from {exactTime(start_ns)}, on {tracks ? counted(tracks.length, "lane") : "all lanes"}. Calls are cut
        to the range{tracks?.length !== 1 && ", and their times add up over lanes"}.
      </span>
      {data && data.steps_with_ops < data.steps && (
        <span class="warning-text">
          Op detail in {formatCount(data.steps_with_ops)} of {counted(data.steps, "step")} here.
        </span>
      )}
      {data && data.rows.length > 0 && (
        <TextButton
          onClick={() =>
            downloadCsv([runKey.value.run, "range"], csvRows(data, parseSort(linkedOrder.value)))
          }
        >
          Download CSV
        </TextButton>
      )}
    </>
  );
  return (
    <Pane
      label="Range"
      heading={heading}
      onZoom={() => camera.fly(frame(range))}
      onClose={() => choose(camera, null)}
    >
      {data && !error ? (
        <Calls camera={camera} table={data} />
      ) : (
        <Pending error={error} text="Adding up the range…" />
      )}
    </Pane>
  );
}
