/** The dashboard that is open. Changes that are not saved live in the link, so they can be shared and undone. */

import { computed } from "@preact/signals";
import { fetchQuery } from "../api/client";
import type { Dashboard } from "../api/types";
import { type Link, link, linkKey, navigate } from "./link";
import type { View } from "./viewList";

export type DashboardPanel = Dashboard["panels"][number];

export const EMPTY: Dashboard = { format: "tb-itt dashboard", version: 1, title: "", notes: "", panels: [] };

const COMMON_KEYS = /^(view|run|launch|epoch|phase|rank)$/;

export const dashboardName = linkKey("dashboard");
const draftText = linkKey("draft");

/** Null for one that was cut off or garbled on its way. */
export function parseDraft(text: string): Dashboard | null {
  try {
    const { title, notes, panels } = JSON.parse(text) as Dashboard;
    const texts = (keys: object) => Object.entries(keys).map(([key, value]) => [key, String(value)]);
    return {
      ...EMPTY,
      title: String(title),
      notes: String(notes),
      panels: panels.map((each) => ({
        panel: String(each.panel),
        title: String(each.title),
        notes: String(each.notes),
        link: Object.fromEntries(texts(each.link)),
      })),
    };
  } catch {
    return null;
  }
}

export const draft = computed(() =>
  draftText.value === undefined ? undefined : parseDraft(draftText.value),
);

/** Only the keys that its view reads. */
export function panelLink(keys: Link, views: View[]): DashboardPanel["link"] {
  const own = views.find(({ key }) => key === keys.view)?.pinnedKeys;
  const kept = Object.entries(keys).filter(([key]) => COMMON_KEYS.test(key) || own?.test(key));
  return Object.fromEntries(kept.flatMap(([key, value]) => (value === undefined ? [] : [[key, value]])));
}

export async function openDashboard(): Promise<{ dashboard: Dashboard; revision?: string } | undefined> {
  const [edited, name] = [draft.peek(), dashboardName.peek()];
  if (edited) return { dashboard: edited, revision: link.peek().revision };
  return name === undefined ? undefined : fetchQuery("dashboard", { name }).catch(() => undefined);
}

export async function pin(panel: string, keys: DashboardPanel["link"]): Promise<void> {
  const { dashboard = EMPTY, revision } = (await openDashboard()) ?? {};
  const panels = [...dashboard.panels, { panel, title: "", notes: "", link: keys }];
  navigate({ draft: JSON.stringify({ ...dashboard, panels }), revision });
}
