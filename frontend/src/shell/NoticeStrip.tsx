import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Notice } from "../api/types";
import { TextButton } from "../components/buttons";
import { NoticeList } from "../components/Notices";

/** Errors in full; the rest in one line, the gravest first, that opens. */
export function NoticeStrip({ notices, children }: { notices: Notice[]; children?: ComponentChildren }) {
  const [open, setOpen] = useState(false);
  const of = (severity: Notice["severity"]) => notices.filter((notice) => notice.severity === severity);
  const rest = [...of("warning"), ...of("info")];
  const more = rest.length > 1 ? `Show all ${rest.length}` : "Show all";
  if (notices.length === 0 && !children) return null;
  return (
    <section class="notice-strip" aria-label="Notices">
      <NoticeList notices={of("error")} />
      {children}
      {rest.length > 0 && (
        <div class={open ? "lesser" : "lesser closed"}>
          <NoticeList notices={open ? rest : rest.slice(0, 1)} />
          <TextButton aria-expanded={open} onClick={() => setOpen(!open)}>
            {open ? "Show less" : more}
          </TextButton>
        </div>
      )}
    </section>
  );
}
