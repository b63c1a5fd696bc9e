import type { ComponentChildren } from "preact";
import type { Notice } from "../api/types";

const LABELS = { info: "Note", warning: "Warning", error: "Error" };

/** Sets what stands between backticks as code. */
export function withCode(text: string) {
  return text.split(/`([^`]+)`/).map((piece, i) => (i % 2 ? <code key={i}>{piece}</code> : piece));
}

type LineProps = { severity: Notice["severity"]; class?: string; children: ComponentChildren };

export function NoticeLine({ severity, children, ...props }: LineProps) {
  return (
    <p class={`notice ${severity} ${props.class ?? ""}`} role={severity === "error" ? "alert" : undefined}>
      <strong>{LABELS[severity]}</strong>
      <span>{children}</span>
    </p>
  );
}

export function NoticeList({ notices }: { notices: Notice[] }) {
  if (notices.length === 0) return null;
  return (
    <div class="notices">
      {notices.map(({ code, text, severity }) => (
        <NoticeLine key={code + text} severity={severity}>
          {withCode(text)}
        </NoticeLine>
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
