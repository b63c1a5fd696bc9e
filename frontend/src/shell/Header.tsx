import { report } from "../api/client";
import type { RunInfo } from "../api/types";
import { tipProps } from "../components/Tooltip";
import { navigate } from "../state/link";
import type { View } from "../state/viewList";
import { VIEWS } from "../views";
import { CopyLink } from "./CopyLink";
import { Export } from "./Export";
import { SelectionBar } from "./SelectionBar";

function ViewTabs({ view }: { view: View }) {
  function onKeyDown(event: KeyboardEvent) {
    const at = VIEWS.indexOf(view);
    const moves: Record<string, number> = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 };
    if (!(event.key in moves) || event.altKey) return;
    event.preventDefault();
    const next = (moves[event.key] + VIEWS.length) % VIEWS.length;
    navigate({ view: VIEWS[next].key });
    ((event.currentTarget as HTMLElement).children[next] as HTMLElement).focus();
  }
  return (
    <div class="tabs" role="tablist" aria-label="Views" onKeyDown={onKeyDown}>
      {VIEWS.map(({ key, label }) => (
        <button
          key={key}
          type="button"
          role="tab"
          aria-controls="view"
          aria-selected={key === view.key}
          tabIndex={key === view.key ? 0 : -1}
          onClick={() => navigate({ view: key })}
        >
          {label}
        </button>
      ))}
    </div>
  );
}

export function Header({ view, runs, run }: { view: View; runs: string[]; run: RunInfo | undefined }) {
  return (
    <header class="header">
      <ViewTabs view={view} />
      <SelectionBar runs={runs} run={run} />
      <div class="header-actions">
        {run?.growing && (
          <span
            class="live"
            role="status"
            {...tipProps("The run is still being written. This page follows it.")}
          >
            Recording
          </span>
        )}
        <CopyLink />
        {report ? (
          <span
            class="muted"
            {...tipProps("This file holds recorded answers. What it lacks needs the live tab.")}
          >
            Exported report
          </span>
        ) : (
          run && <Export runs={runs} />
        )}
      </div>
    </header>
  );
}
