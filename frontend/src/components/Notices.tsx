import type { Notice } from "../api/types";

const LABELS = { info: "Note", warning: "Warning", error: "Error" };

/** Sets what stands between backticks as code. */
export function withCode(text: string) {
  return text.split(/`([^`]+)`/).map((piece, i) => (i % 2 ? <code key={i}>{piece}</code> : piece));
}

export function NoticeList({ notices }: { notices: Notice[] }) {
  if (notices.length === 0) return null;
  return (
    <div class="notices">
      {notices.map(({ code, text, severity }) => (
        <p key={code + text} class={`notice ${severity}`} role={severity === "error" ? "alert" : undefined}>
          <strong>{LABELS[severity]}</strong>
          <span>{withCode(text)}</span>
        </p>
      ))}
    </div>
  );
}

export function ErrorNotice({ text }: { text: string | undefined }) {
  return text ? <NoticeList notices={[{ code: "failed", severity: "error", text }]} /> : null;
}

/** In the place of an answer that has not come: why it failed, or else what is awaited. */
export function Pending({ error, text }: { error: string | undefined; text: string }) {
  return (
    <p class={error ? "empty" : "empty waiting"} role={error ? "alert" : "status"}>
      {error ?? text}
    </p>
  );
}
