import { useQuery } from "../../api/client";
import type { Table } from "../../api/types";
import { CallsTable } from "../../components/CallsTable";
import { csvRows, parseSort, sortText } from "../../components/fields";
import { NoticeList } from "../../components/Notices";
import { downloadCsv } from "../../csv";
import { counted, formatCount, formatNs } from "../../format";
import { adjust, linkKey, runKey, selection } from "../../state/link";
import type { Camera } from "./camera";
import type { TimeRange } from "./linkKeys";
import { Pane } from "./Pane";
import { changePlace, choose } from "./place";
import { exactTime } from "./ticks";
import { frame, lengthNs } from "./viewport";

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
        <span class="timeline-warning">
          Op detail in {formatCount(data.steps_with_ops)} of {counted(data.steps, "step")} here.
        </span>
      )}
      {data && data.rows.length > 0 && (
        <button
          type="button"
          class="text-button"
          onClick={() =>
            downloadCsv([runKey.value.run, "range"], csvRows(data, parseSort(linkedOrder.value)))
          }
        >
          Download CSV
        </button>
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
      {error && (
        <p class="empty" role="alert">
          {error}
        </p>
      )}
      {!error &&
        (data ? <Calls camera={camera} table={data} /> : <p class="empty waiting">Adding up the range…</p>)}
    </Pane>
  );
}
