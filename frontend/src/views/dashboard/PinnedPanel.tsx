import { useContext, useMemo } from "preact/hooks";
import type { RunInfo } from "../../api/types";
import type { DashboardPanel } from "../../state/draft";
import { hasLaunchId } from "../../state/launches";
import { type Link, missingPart, selectionOf } from "../../state/link";
import { Pinned } from "../../state/pinned";
import { useRun } from "../../state/polling";
import { Views } from "../../state/viewList";
import { keysOf } from "./edits";

export function linkOf(panel: DashboardPanel): Link {
  return { view: "overview", ...keysOf(panel) };
}

function Contents({ link, run }: { link: Link; run: RunInfo }) {
  const missing = missingPart(run, selectionOf(link));
  const view = useContext(Views).find(({ key }) => key === link.view);
  const Component = view?.OnDashboard === undefined ? view?.Component : view.OnDashboard;
  if (missing) return <p class="empty panel">This run has no {missing}.</p>;
  if (!Component) return <p class="empty panel">This panel needs a later tb-itt.</p>;
  return <Component run={run} />;
}

export function PinnedPanel({ panel }: { panel: DashboardPanel }) {
  const pinned = useMemo(
    () => ({ panel: panel.panel, link: linkOf(panel) }),
    [panel.panel, JSON.stringify(panel.link)],
  );
  const { run, launch } = selectionOf(pinned.link);
  const { data, error, progress } = useRun({ run, launch });
  // When the server is merely out of reach, what it last said is still worth showing.
  const info = hasLaunchId({ run, launch }) && !error?.status ? data : undefined;
  return (
    <div class="pinned">
      <Pinned.Provider value={pinned}>
        {info ? (
          <Contents link={pinned.link} run={info} />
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
