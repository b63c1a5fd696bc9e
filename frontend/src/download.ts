export function fileName(parts: string[], suffix: string): string {
  return `${parts.join("-").replace(/[^\p{L}\p{N}_-]+/gu, "_")}.${suffix}`;
}

export function download(name: string, content: Blob): void {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
