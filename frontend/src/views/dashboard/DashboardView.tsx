import { useQuery } from "../../api/client";
import { TextButton } from "../../components/buttons";
import { ErrorNotice } from "../../components/Notices";
import { type DashboardPanel, dashboardName, draft, UNEDITED } from "../../state/draft";
import { navigate, selectionOf, setClickOrigin } from "../../state/link";
import { useRuns } from "../../state/polling";
import type { View } from "../../state/viewList";
import { selectionWords } from "../../text/coverage";
import { DashboardRun } from "./DashboardRun";
import styles from "./dashboard.css";
import { runsOf, withPanelMoved, withRunReplaced } from "./edits";
import { linkOf, PinnedPanel } from "./PinnedPanel";
import { SaveBar } from "./SaveBar";
import { useDashboard } from "./useDashboard";

interface TextProps {
  label: string;
  text: string;
  readOnly?: boolean;
  onText(text: string): void;
}

function textProps({ label, text, readOnly, onText }: TextProps) {
  const onInput = (event: Event) => onText((event.currentTarget as HTMLInputElement).value);
  return { "aria-label": label, placeholder: label, value: text, readOnly, onInput };
}

function Title(props: TextProps) {
  return <input type="text" class="plain title" {...textProps(props)} />;
}

function Notes(props: TextProps) {
  return <textarea class="plain" rows={props.text.split("\n").length} {...textProps(props)} />;
}

interface CardProps {
  panel: DashboardPanel;
  onType(changes: Partial<DashboardPanel>): void;
  onUp?(): void;
  onDown?(): void;
  onRemove(): void;
}

function Card({ panel, onType, onUp, onDown, onRemove }: CardProps) {
  const keys = linkOf(panel);
  const enter = () => setClickOrigin(keys);
  const tools = {
    Open() {
      enter();
      navigate({});
    },
    Up: onUp,
    Down: onDown,
    Remove: onRemove,
  };
  return (
    <article class="card">
      <header>
        <Title label="Title of the panel" text={panel.title} onText={(title) => onType({ title })} />
        <bdi class="muted">{selectionWords(selectionOf(keys)).join(" · ")}</bdi>
        {Object.entries(tools).map(([text, onClick]) => (
          <button key={text} type="button" class="tool" disabled={!onClick} onClick={onClick}>
            {text}
          </button>
        ))}
      </header>
      <Notes label="Notes on the panel" text={panel.notes} onText={(notes) => onType({ notes })} />
      <div onClickCapture={enter} onKeyDownCapture={enter} onChangeCapture={enter}>
        <PinnedPanel panel={panel} />
      </div>
    </article>
  );
}

function DashboardView() {
  const name = dashboardName.value;
  const open = useDashboard();
  const { dashboard, error, isAwaited, edit, type } = open;
  const saved = useQuery("dashboards", {}).data?.dashboards ?? [];
  const runs = useRuns().names;
  const { panels } = dashboard;
  const move = (from: number, to: number) =>
    panels[to] ? () => edit(withPanelMoved(dashboard, from, to)) : undefined;
  const problem = draft.value === null ? "The unsaved dashboard in this link was cut off on its way." : error;

  return (
    <div class="dashboard fill">
      <SaveBar open={open} />
      {problem && <ErrorNotice text={problem} />}
      <div class="panels" aria-busy={isAwaited && !error}>
        <div class="dashboard-head">
          <Title
            label="Title of the dashboard"
            text={dashboard.title}
            readOnly={isAwaited}
            onText={(title) => type({ title })}
          />
          <Notes
            label="Notes"
            text={dashboard.notes}
            readOnly={isAwaited}
            onText={(notes) => type({ notes })}
          />
          <div class="dashboard-runs">
            {runsOf(dashboard).map((runKey, index) => (
              <DashboardRun
                key={index}
                number={index + 1}
                runKey={runKey}
                runs={runs}
                onLaunchId={open.onLaunchId}
                onReplace={(old, next) => edit(withRunReplaced(dashboard, old, next))}
              />
            ))}
          </div>
        </div>
        {panels.map((panel, index) => (
          <Card
            key={`${index} ${panel.panel}`}
            panel={panel}
            onType={(changes) => type({ panels: panels.with(index, { ...panel, ...changes }) })}
            onUp={move(index, index - 1)}
            onDown={move(index, index + 1)}
            onRemove={() => edit({ ...dashboard, panels: panels.toSpliced(index, 1) })}
          />
        ))}
        {panels.length === 0 && !isAwaited && (
          <p class="empty">
            Press Pin on any chart, table, finding or stretch of the timeline, and it appears here.
            {name === undefined &&
              saved.map((each) => (
                <TextButton
                  key={each.name}
                  class="saved"
                  onClick={() => navigate({ dashboard: each.name, ...UNEDITED })}
                >
                  Open <bdi>{each.title || each.name}</bdi>
                </TextButton>
              ))}
          </p>
        )}
      </div>
    </div>
  );
}

export const view: View = {
  key: "dashboard",
  label: "Dashboard",
  Component: DashboardView,
  OnDashboard: null,
  styles,
};
