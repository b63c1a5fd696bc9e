import { useQuery } from "../../api/client";
import type { Track } from "../../api/types";
import { CallsTable } from "../../components/CallsTable";
import { NoticeList } from "../../components/Notices";
import { counted, formatNs } from "../../format";
import { runKey, selection } from "../../state/link";
import type { Camera } from "./camera";
import type { TimeRange } from "./linkKeys";
import { Pane } from "./Pane";
import { changePlace, choose } from "./place";
import { exactTime } from "./ticks";
import { frame, lengthNs } from "./viewport";

export function RangePane({ camera, range, tracks }: { camera: Camera; range: TimeRange; tracks: Track[] }) {
  const ids = range.tracks ?? (selection.value.rank === undefined ? null : tracks.map(({ id }) => id));
  const { start_ns, end_ns } = range;
  const { data, error } = useQuery("range", { ...runKey.value, start_ns, end_ns, tracks: ids?.join(",") });
  const lanes = (ids ?? tracks).length;

  const heading = (
    <>
      <h2>{formatNs(lengthNs(range))}</h2>
      <span class="muted">
        from {exactTime(start_ns)}, on {counted(lanes, "lane")}. Calls are cut to the range
        {lanes > 1 && ", and their times add up over lanes"}.
      </span>
    </>
  );
  return (
    <Pane
      label="Range"
      heading={heading}
      onZoom={() => camera.fly(frame(range))}
      onClose={() => choose(camera, null)}
    >
      {error ? (
        <p class="empty" role="alert">
          {error}
        </p>
      ) : !data ? (
        <p class="empty timeline-late">Adding up the range…</p>
      ) : (
        <>
          <NoticeList notices={data.notices} />
          {data.rows.length === 0 ? (
            <p class="empty">Nothing was recorded in this range.</p>
          ) : (
            <CallsTable
              table={data}
              label="Calls in the range"
              onRow={(row) => changePlace(camera, { find: `"${row.name}"` })}
            />
          )}
        </>
      )}
    </Pane>
  );
}
