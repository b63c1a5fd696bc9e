import type { ComponentChildren } from "preact";
import type { QueryState } from "../api/client";
import { NoticeList } from "./Notices";

interface Props {
  title: string;
  /** Beside the title: what the figures cover. */
  subtitle?: ComponentChildren;
  actions?: ComponentChildren;
  footer?: ComponentChildren;
  /** The panel shows its loading and failure. */
  query?: QueryState<unknown>;
  class?: string;
  children?: ComponentChildren;
}

/** The frame of every chart and table. */
export function Panel({ title, subtitle, actions, footer, query, children, ...props }: Props) {
  const waiting = query?.loading && query.data === undefined;
  return (
    <section class={`panel ${props.class ?? ""}`} aria-label={title} aria-busy={waiting}>
      <header>
        <h2>{title}</h2>
        {subtitle && <span class="muted">{subtitle}</span>}
        {actions && <div class="panel-actions">{actions}</div>}
      </header>
      {query?.error && <NoticeList notices={[{ code: "failed", severity: "error", text: query.error }]} />}
      {waiting ? <p class="empty waiting">Loading…</p> : children}
      {footer && <footer>{footer}</footer>}
    </section>
  );
}
