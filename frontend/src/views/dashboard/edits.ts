import type { Dashboard } from "../../api/types";
import type { DashboardPanel } from "../../state/draft";

const RUN_KEYS = ["run", "base_run"];
/** These mean nothing in another run. */
const PLACE_KEYS = ["from", "to", "within"];

const trendRuns = ({ link }: DashboardPanel) =>
  String(link.trend_runs ?? "")
    .split("\n")
    .filter(Boolean);

export function runsOf({ panels }: Dashboard): string[] {
  const own = (panel: DashboardPanel) => [
    ...RUN_KEYS.flatMap((key) => panel.link[key] ?? []),
    ...trendRuns(panel),
  ];
  return [...new Set(panels.flatMap(own).map(String))];
}

export function withRunReplaced(dashboard: Dashboard, old: string, run: string): Dashboard {
  function replaced(panel: DashboardPanel): DashboardPanel {
    const link = { ...panel.link };
    for (const key of RUN_KEYS.filter((own) => String(link[own]) === old)) {
      link[key] = run;
      for (const stale of [key.replace("run", "launch"), ...PLACE_KEYS]) delete link[stale];
    }
    if ("trend_runs" in link)
      link.trend_runs = trendRuns(panel)
        .map((own) => (own === old ? run : own))
        .join("\n");
    return { ...panel, link };
  }
  return { ...dashboard, panels: dashboard.panels.map(replaced) };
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
