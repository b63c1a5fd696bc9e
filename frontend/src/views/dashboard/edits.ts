import type { RunKey } from "../../api/queries";
import type { Dashboard } from "../../api/types";
import type { DashboardPanel } from "../../state/draft";
import { firstStartOf, isSameLaunch, replacing, runsIn } from "../../state/launches";
import { type Link, merged } from "../../state/link";

export const keysOf = (panel: DashboardPanel): Link => merged({}, panel.link);

export function runsOf({ panels }: Dashboard): RunKey[] {
  const all = panels.map(keysOf).flatMap(runsIn);
  return all.filter((key, index) => all.findIndex((other) => isSameLaunch(key, other)) === index);
}

function withLinks(dashboard: Dashboard, changesTo: (keys: Link) => Link): Dashboard {
  const changed = (keys: Link) => merged(keys, changesTo(keys));
  return { ...dashboard, panels: dashboard.panels.map((own) => ({ ...own, link: changed(keysOf(own)) })) };
}

/** `next` is the same launch as `old`, by its ID. */
export function withLaunchNamed(dashboard: Dashboard, old: RunKey, next: RunKey): Dashboard {
  return withLinks(dashboard, (keys) => replacing(keys, old, next));
}

export function withRunReplaced(dashboard: Dashboard, old: RunKey, next: RunKey): Dashboard {
  return withLinks(dashboard, (keys) => {
    const changes = replacing(keys, old, next);
    if (!("run" in changes || "base_run" in changes)) return changes;
    // Times mean nothing in another launch, so a panel must know whose they are.
    const time_of = keys.from && (keys.time_of ?? firstStartOf(old.launch ?? ""));
    return { ...changes, time_of, within: undefined };
  });
}

export function withPanelMoved(dashboard: Dashboard, from: number, to: number): Dashboard {
  return {
    ...dashboard,
    panels: dashboard.panels.toSpliced(from, 1).toSpliced(to, 0, dashboard.panels[from]),
  };
}

/** A file name that every system takes. */
export function nameFor(title: string): string {
  return (
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, "-")
      .slice(0, 60)
      .replace(/^-|-$/g, "") || "dashboard"
  );
}
