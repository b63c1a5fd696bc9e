import { useState } from "preact/hooks";
import { post } from "../api/client";
import { download, fileName } from "../download";
import { openDashboard } from "../state/draft";
import { link } from "../state/link";
import { defaultPair } from "../views/compare/baseline";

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
      const wish = { runs: chosen, link: { run, base_run, ...keys }, dashboard, keep_private: keepPrivate };
      download(fileName([run, "report"], "html"), await (await post("export", {}, wish)).blob());
      onDone();
    } catch (error) {
      setState({ error: (error as Error).message });
    }
  }

  const toggle = (own: string) =>
    setChosen(chosen.includes(own) ? chosen.filter((x) => x !== own) : [...chosen, own]);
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
              <input type="checkbox" checked={chosen.includes(own)} onChange={() => toggle(own)} />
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
        <p class="timeline-error" role="alert">
          {state.error}
        </p>
      )}
      <button type="button" class="button" disabled={state.busy} onClick={write}>
        {state.busy ? "Writing the report…" : "Download the report"}
      </button>
    </div>
  );
}

export function Export({ runs }: { runs: string[] }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <div class="export">
      <button type="button" class="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        Export
      </button>
      {isOpen && <Options runs={runs} onDone={() => setOpen(false)} />}
    </div>
  );
}
