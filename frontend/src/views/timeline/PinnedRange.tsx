import { useQuery } from "../../api/client";
import { TimelineWindow } from "../../charts/timeline/TimelineWindow";
import { lengthNs } from "../../charts/timeline/viewport";
import { Panel } from "../../components/Panel";
import { selectionOf } from "../../state/link";
import { useLink } from "../../state/pinned";
import { readView } from "../../state/timeKeys";
import { formatNs } from "../../text/format";

export function PinnedRange() {
  const link = useLink();
  const selection = selectionOf(link);
  const query = useQuery("tracks", selection);
  const span = readView(link.from, link.to) ?? query.data?.span;
  return (
    <Panel id="timeline" title="Timeline" subtitle={span && formatNs(lengthNs(span))} query={query}>
      {span && <TimelineWindow runKey={selection} span={span} heightPx={420} find={link.find} />}
    </Panel>
  );
}
