import { type Cell, csvText } from "../text/csv";

export function fileName(parts: string[], suffix: string): string {
  return `${parts.join("-").replace(/[^\p{L}\p{N}_-]+/gu, "_")}.${suffix}`;
}

export function download(name: string, content: Blob): void {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function downloadCsv(nameParts: string[], rows: Cell[][]): void {
  // Excel reads UTF-8 only after a byte order mark.
  download(
    fileName(nameParts, "csv"),
    new Blob(["\ufeff", csvText(rows)], { type: "text/csv;charset=utf-8" }),
  );
}
