/** What this browser tab remembers of one TensorBoard, also over a reload. */

const held = new Map<string, string>();
const fullKey = (key: string) => `tb-itt ${location.pathname} ${key}`;

export function remember(key: string, value: object | undefined): void {
  const text = JSON.stringify(value ?? null);
  held.set(key, text);
  try {
    sessionStorage.setItem(fullKey(key), text);
  } catch {
    // A browser may give no storage to a TensorBoard inside a notebook. It then lasts until the reload.
  }
}

export function recall<Value>(key: string): Value | undefined {
  try {
    return JSON.parse(held.get(key) ?? sessionStorage.getItem(fullKey(key)) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}
