import { useQuery } from "../../api/client";
import type { RunInfo } from "../../api/types";
import { TimelineWindow } from "../../charts/timeline/TimelineWindow";
import { lengthNs } from "../../charts/timeline/viewport";
import { Panel, Showing } from "../../components/Panel";
import { firstStartOf } from "../../state/launches";
import { selectionOf } from "../../state/link";
import { useLink } from "../../state/pinned";
import { readView } from "../../state/timeKeys";
import { formatNs } from "../../text/format";

export function PinnedRange({ run }: { run: RunInfo }) {
  const link = useLink();
  const selection = selectionOf(link);
  const query = useQuery("tracks", selection);
  const span = readView(link.from, link.to) ?? query.data?.span;
  return (
    <Showing what="stretch of time" keys={{ time_of: firstStartOf(run.launch_id) }}>
      {" "}
      <Panel id="timeline" title="Timeline" subtitle={span && formatNs(lengthNs(span))} query={query}>
        {span && <TimelineWindow runKey={selection} span={span} heightPx={420} find={link.find} />}
      </Panel>
    </Showing>
  );
}
