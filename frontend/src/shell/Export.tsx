import { useState } from "preact/hooks";
import { post } from "../api/client";
import { Button } from "../components/buttons";
import { download, fileName } from "../page/download";
import { defaultPair } from "../state/baseline";
import { openDashboard } from "../state/draft";
import { link, toggledIn } from "../state/link";

const RUNS_OFFERED = 200;

function Options({ runs, onDone }: { runs: string[]; onDone(): void }) {
  const { run = "", base_run, draft, dashboard: name, revision, ...keys } = link.value;
  const others = runs.filter((other) => other !== run && other !== base_run).slice(0, RUNS_OFFERED);
  const [chosen, setChosen] = useState(
    () => defaultPair(run, runs)?.filter((own) => others.includes(own)) ?? [],
  );
  const [keepPrivate, setKeepPrivate] = useState(false);
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});

  async function write() {
    setState({ busy: true });
    try {
      const dashboard = (await openDashboard())?.dashboard;
      const request = {
        runs: chosen,
        link: { run, base_run, ...keys },
        dashboard,
        keep_private: keepPrivate,
      };
      download(fileName([run, "report"], "html"), await (await post("export", {}, request)).blob());
      onDone();
    } catch (error) {
      setState({ error: (error as Error).message });
    }
  }

  return (
    <div
      class="popup"
      role="dialog"
      aria-label="Export"
      onKeyDown={({ key }) => key === "Escape" && onDone()}
    >
      <p>One HTML file that opens anywhere, with this view, the dashboard, and the runs that they show.</p>
      {others.length > 0 && (
        <fieldset>
          <legend class="muted">Further runs</legend>
          {others.map((own) => (
            <label key={own}>
              <input
                type="checkbox"
                checked={chosen.includes(own)}
                onChange={() => setChosen(toggledIn(chosen, own))}
              />
              <bdi>{own}</bdi>
            </label>
          ))}
        </fieldset>
      )}
      <label>
        <input type="checkbox" checked={keepPrivate} onChange={() => setKeepPrivate(!keepPrivate)} />
        Keep host names, user names, paths and command lines
      </label>
      {state.error && (
        <p class="error-text" role="alert">
          {state.error}
        </p>
      )}
      <Button disabled={state.busy} onClick={write}>
        {state.busy ? "Writing the report…" : "Download the report"}
      </Button>
    </div>
  );
}

export function Export({ runs }: { runs: string[] }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <div class="export">
      <Button aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        Export
      </Button>
      {isOpen && <Options runs={runs} onDone={() => setOpen(false)} />}
    </div>
  );
}
