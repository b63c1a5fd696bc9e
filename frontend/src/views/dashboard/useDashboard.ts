import { useEffect, useState } from "preact/hooks";
import { useQuery } from "../../api/client";
import type { Dashboard } from "../../api/types";
import { dashboardName, draft, draftKeys, EMPTY, isSameDashboard, seen, UNEDITED } from "../../state/draft";
import type { Replace } from "../../state/launches";
import { adjust, navigate } from "../../state/link";
import { withLaunchNamed } from "./edits";

export type OpenDashboard = ReturnType<typeof useDashboard>;

/** The link's draft, or else the saved dashboard that it names. */
export function useDashboard() {
  const name = dashboardName.value;
  const query = useQuery("dashboard", name === undefined ? null : { name });
  const stored = query.data;
  // A saved one that lacks the IDs of its launches gets them for as long as it is open, which is no edit.
  const [completed, setCompleted] = useState(stored);
  const current = (own: typeof stored) => (own && own.revision === stored?.revision ? own : stored);
  const saved = current(completed);
  const dashboard = draft.value ?? saved?.dashboard ?? EMPTY;

  useEffect(() => {
    if (name !== undefined && saved) seen.set(name, saved);
  }, [name, saved]);
  const isAsStored =
    draft.value && stored && !query.loading && isSameDashboard(draft.value, stored.dashboard);
  useEffect(() => {
    if (isAsStored) adjust(UNEDITED);
  }, [isAsStored]);

  const onLaunchId: Replace = (old, next) => {
    const edited = draft.peek();
    if (edited) return adjust(draftKeys(withLaunchNamed(edited, old, next)));
    setCompleted((earlier) => {
      const own = current(earlier);
      return own && { ...own, dashboard: withLaunchNamed(own.dashboard, old, next) };
    });
  };

  return {
    dashboard,
    /** Why the saved one is not there. Until it is, an edit would put an empty one in its place. */
    error: draft.value ? undefined : query.error,
    isAwaited: !draft.value && name !== undefined && !stored && !(query.error && query.status),
    lacksLaunchIds: !draft.value && saved !== stored,
    onLaunchId,
    edit: (edited: Dashboard) => navigate(draftKeys(edited, stored?.revision)),
    type: (changes: Partial<Dashboard>) => adjust(draftKeys({ ...dashboard, ...changes }, stored?.revision)),
  };
}
