import { useQuery } from "../../api/client";
import type { Table } from "../../api/types";
import { CallsTable } from "../../components/CallsTable";
import { NoticeList } from "../../components/Notices";
import { counted, formatCount, formatNs } from "../../format";
import { runKey, selection } from "../../state/link";
import type { Camera } from "./camera";
import type { TimeRange } from "./linkKeys";
import { Pane } from "./Pane";
import { changePlace, choose } from "./place";
import { exactTime } from "./ticks";
import { frame, lengthNs } from "./viewport";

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
        (data ? (
          <Calls camera={camera} table={data} />
        ) : (
          <p class="empty timeline-late">Adding up the range…</p>
        ))}
    </Pane>
  );
}
