import { isSignedOut } from "../api/client";
import { TextButton } from "../components/buttons";
import { NoticeLine } from "../components/Notices";
import { addressWith } from "../page/host";
import { lostDraft } from "../state/draft";
import { navigate } from "../state/link";

/** What a login that has expired asks of the user, and what signing in may have taken from the address. */
export function Interruptions() {
  const lost = lostDraft.value;
  if (!isSignedOut.value && !lost) return null;
  const dismiss = () => {
    lostDraft.value = undefined;
  };
  const restore = () => {
    navigate({ view: "dashboard", dashboard: lost?.dashboard, draft: lost?.draft, revision: lost?.revision });
    dismiss();
  };
  return (
    <section class="notice-strip" aria-label="Interruptions">
      {isSignedOut.value && (
        <NoticeLine severity="error">
          Your login has expired, so what is shown may be old.{" "}
          <a href={addressWith("")} target="_blank" rel="noopener">
            Sign in again in a new tab
          </a>
          , then come back. This page carries on by itself, and keeps your unsaved notes.
        </NoticeLine>
      )}
      {lost && (
        <NoticeLine severity="warning" class="offer">
          Before this page was loaded again, its dashboard had changes that were not saved.{" "}
          <TextButton onClick={restore}>Restore them</TextButton>
          <TextButton onClick={dismiss}>Discard them</TextButton>
        </NoticeLine>
      )}
    </section>
  );
}
