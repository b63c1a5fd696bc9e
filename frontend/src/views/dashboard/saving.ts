/** Saves a draft. Only what someone else has saved meanwhile is a conflict, never this browser tab's own saves. */

import { batch } from "@preact/signals";
import { dataVersion, post, type QueryError } from "../../api/client";
import type { Dashboard } from "../../api/types";
import { recall, remember } from "../../page/storage";
import { isStoredRevision } from "../../state/draft";
import { adjust, link } from "../../state/link";

interface Attempt {
  name: string;
  dashboard: Dashboard;
  /** The link's `dashboard` and `revision`: what the draft was made from. */
  opened: string | undefined;
  base: string;
}

/** Back leads to drafts of the revisions `earlier`, which only this tab's saves have turned into `latest`. */
interface OwnSaves {
  earlier: string[];
  latest: string;
}

/** It may have been stored although no answer came. */
let unanswered: Attempt | undefined;

async function send(attempt: Attempt): Promise<string> {
  const { name, dashboard, opened, base } = attempt;
  const saves = recall<OwnSaves>(`saves of ${name}`);
  const own = saves && [...saves.earlier, saves.latest].includes(base) ? saves : undefined;
  const replaces = own?.latest ?? (name === opened && isStoredRevision(base) ? base : undefined);
  try {
    const { revision }: { revision: string } = await (
      await post("dashboard", { name, revision: replaces }, dashboard)
    ).json();
    remember(`saves of ${name}`, { earlier: own ? [...own.earlier, own.latest] : [base], latest: revision });
    unanswered = undefined;
    return revision;
  } catch (error) {
    unanswered = (error as QueryError).status ? undefined : attempt;
    throw error;
  }
}

/** Takes the link's draft. That stays, with whatever is typed meanwhile, and is then a draft of what was saved. */
export async function saveDraft(name: string, dashboard: Dashboard): Promise<void> {
  const { dashboard: opened, revision: base = "" } = link.peek();
  // Sending it again changes nothing if it was stored, and tells its revision.
  if (unanswered?.name === name && unanswered.base === base) await send(unanswered);
  const revision = await send({ name, dashboard, opened, base });
  const now = link.peek();
  batch(() => {
    dataVersion.value++;
    if (now.dashboard === opened && (now.revision ?? "") === base) adjust({ dashboard: name, revision });
  });
}
