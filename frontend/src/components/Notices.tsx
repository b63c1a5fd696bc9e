import type { Notice } from "../api/types";

const LABELS = { info: "Note", warning: "Warning", error: "Error" };

export function NoticeList({ notices }: { notices: Notice[] }) {
  if (notices.length === 0) return null;
  return (
    <div class="notices">
      {notices.map(({ code, text, severity }) => (
        <p key={code + text} class={`notice ${severity}`} role={severity === "error" ? "alert" : undefined}>
          <strong>{LABELS[severity]}</strong>
          <span>
            {text.split(/`([^`]+)`/).map((piece, i) => (i % 2 ? <code key={i}>{piece}</code> : piece))}
          </span>
        </p>
      ))}
    </div>
  );
}
