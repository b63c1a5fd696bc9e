import { useMemo } from "preact/hooks";
import { useQuery } from "../../api/client";
import type { DashboardPanel, RunInfo } from "../../api/types";
import { Panel } from "../../components/Panel";
import { formatNs } from "../../format";
import { useRun } from "../../shell/polling";
import { missingPart } from "../../shell/states";
import { type Link, selectionOf } from "../../state/link";
import { Pinned } from "../../state/pinned";
import { RUN_VIEWS } from "../runViews";
import { readView } from "../timeline/linkKeys";
import { TimelineWindow } from "../timeline/TimelineWindow";
import { lengthNs } from "../timeline/viewport";

export function linkOf(panel: DashboardPanel): Link {
  return {
    view: "overview",
    ...Object.fromEntries(Object.entries(panel.link).map(([key, value]) => [key, String(value)])),
  };
}

function Range({ link }: { link: Link }) {
  const selection = selectionOf(link);
  const query = useQuery("tracks", selection);
  const span = readView(link.from, link.to) ?? query.data?.span;
  return (
    <Panel id="timeline" title="Timeline" subtitle={span && formatNs(lengthNs(span))} query={query}>
      {span && <TimelineWindow runKey={selection} span={span} heightPx={420} find={link.find} />}
    </Panel>
  );
}

function Contents({ link, run }: { link: Link; run: RunInfo }) {
  const missing = missingPart(run, selectionOf(link));
  const view = RUN_VIEWS.find(({ key }) => key === link.view);
  if (missing) return <p class="empty panel">This run has no {missing}.</p>;
  if (!view) return <p class="empty panel">This panel needs a later tb-itt.</p>;
  return view.key === "timeline" ? <Range link={link} /> : <view.Component run={run} />;
}

export function PinnedPanel({ panel }: { panel: DashboardPanel }) {
  const pinned = useMemo(
    () => ({ panel: panel.panel, link: linkOf(panel) }),
    [panel.panel, JSON.stringify(panel.link)],
  );
  const { run, launch } = selectionOf(pinned.link);
  const { data, error, progress } = useRun({ run, launch });
  return (
    <div class="pinned">
      <Pinned.Provider value={pinned}>
        {data && !error ? (
          <Contents link={pinned.link} run={data} />
        ) : (
          <p class={error ? "empty panel" : "empty panel waiting"}>
            {error?.message ?? progress?.text ?? "Loading…"}
          </p>
        )}
      </Pinned.Provider>
      <p class="empty absent">This selection has no such panel.</p>
    </div>
  );
}
