import { useState } from "preact/hooks";
import { post } from "../api/client";
import type { Notice } from "../api/types";
import { Button } from "../components/buttons";
import { NoticeList } from "../components/Notices";
import { download } from "../page/download";
import { defaultPair } from "../state/baseline";
import { openDashboard } from "../state/draft";
import { runsIn } from "../state/launches";
import { link, toggledIn } from "../state/link";

const RUNS_OFFERED = 200;
/** Not after a run, whose name may be private. */
const FILE_NAME = "tb-itt-report.html";

function Options({ runs, onDone }: { runs: string[]; onDone(): void }) {
  const { draft, dashboard: name, revision, versus_run, versus_launch, ...keys } = link.value;
  const shown = runsIn(keys).map(({ run }) => run);
  const others = runs.filter((other) => !shown.includes(other)).slice(0, RUNS_OFFERED);
  const [chosen, setChosen] = useState(() =>
    (versus_run ? [versus_run] : (defaultPair(shown[0], runs) ?? [])).filter((own) => others.includes(own)),
  );
  const [keepPrivate, setKeepPrivate] = useState(false);
  const [state, setState] = useState<{ busy?: boolean; error?: string; notices?: Notice[] }>({});

  async function write() {
    setState({ busy: true });
    try {
      const dashboard = (await openDashboard())?.dashboard;
      const versus = [...shown, ...chosen].includes(versus_run ?? "") && { versus_run, versus_launch };
      const request = {
        runs: chosen.filter((own) => own !== versus_run),
        link: { ...keys, ...versus },
        dashboard,
        keep_private: keepPrivate,
      };
      const response = await post("export", {}, request);
      download(FILE_NAME, await response.blob());
      const notices: Notice[] = JSON.parse(response.headers.get("Tb-Itt-Notices") ?? "[]");
      if (notices.length) setState({ notices });
      else onDone();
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
      <NoticeList notices={state.notices ?? []} />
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
