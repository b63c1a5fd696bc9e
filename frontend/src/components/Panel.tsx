import type { ComponentChildren } from "preact";
import { useContext } from "preact/hooks";
import type { QueryState } from "../api/client";
import { Pinned, type Subject, Subjects } from "../state/pinned";
import type { Cell } from "../text/csv";
import { ErrorNotice } from "./Notices";
import { CsvButton, ImageButton, PinButton } from "./PanelTools";

interface Props {
  /** Makes it pinnable. Saved dashboards hold it, so it never changes. */
  id?: string;
  title: string;
  /** Beside the title: what the figures cover. */
  subtitle?: ComponentChildren;
  actions?: ComponentChildren;
  footer?: ComponentChildren;
  /** The panel shows its loading and failure. */
  query?: QueryState<unknown>;
  /** Its figures, headings first. */
  csv?(): Cell[][];
  class?: string;
  children?: ComponentChildren;
}

/**
 * A view shows something else where a run lacks what the link chose. For the panels inside this, a pin holds the
 * choice, and a dashboard says that it is lacking rather than show another figure under the same title.
 */
export function Showing({ children, ...subject }: Subject & { children: ComponentChildren }) {
  return <Subjects.Provider value={[...useContext(Subjects), subject]}>{children}</Subjects.Provider>;
}

/** The frame of every chart and table. */
export function Panel({ id, title, subtitle, actions, footer, query, csv, children, ...props }: Props) {
  const pinned = useContext(Pinned);
  const subjects = useContext(Subjects);
  const waiting = query?.loading && query.data === undefined;
  // A pin may name a part of the panel, after a slash.
  const isWanted = !pinned || `${pinned.panel}/`.startsWith(`${id}/`);
  if (!isWanted && !(id === undefined && (waiting || query?.error))) return null;
  const differs = ([key, shown]: [string, string | undefined]) =>
    shown !== undefined && (pinned?.link[key] ?? shown) !== shown;
  const lacking = subjects.find(({ keys }) => Object.entries(keys).some(differs));
  if (lacking)
    return <p class="empty panel">This selection lacks the {lacking.what} that was pinned here.</p>;
  return (
    <section class={`panel ${props.class ?? ""}`} aria-label={title} aria-busy={waiting}>
      <header>
        <h2>{title}</h2>
        {subtitle && <span class="muted">{subtitle}</span>}
        <div class="panel-actions">
          {actions}
          {id && (
            <span class="panel-tools">
              {csv && <CsvButton title={title} rows={csv} />}
              <ImageButton title={title} of=".panel" />
              <PinButton panel={id} title={title} />
            </span>
          )}
        </div>
      </header>
      <ErrorNotice text={query?.error} />
      {waiting ? <p class="empty waiting">Loading…</p> : children}
      {footer && <footer>{footer}</footer>}
    </section>
  );
}
