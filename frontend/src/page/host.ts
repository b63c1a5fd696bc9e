/** All contact with the TensorBoard page around our iframe. Never touch `top`: in a notebook it is foreign. */

/** An exported report is its own page, even inside another site's frame. */
const parent = globalThis.document?.getElementById("tb-itt-report") ? window : globalThis.window?.parent;

export function readHash(): string {
  return parent.location.hash;
}

export function addressWith(hash: string): string {
  const address = new URL(parent.location.href);
  address.hash = hash;
  return address.href;
}

export function writeHash(hash: string, entry: "new" | "same"): void {
  // TensorBoard's router keeps its own state in each entry.
  const { history } = parent;
  if (entry === "new") history.pushState(history.state, "", addressWith(hash));
  else history.replaceState(history.state, "", addressWith(hash));
}

function listen(type: string, listener: () => void): void {
  parent.addEventListener(type, listener);
  addEventListener("pagehide", (event) => event.persisted || parent.removeEventListener(type, listener));
}

export function onHashChange(listener: () => void): void {
  // Back gives no `hashchange` when the two entries also differ in their query strings.
  listen("popstate", listener);
  listen("hashchange", listener);
}

/** Calls `listener` now and whenever the theme changes. */
export function watchDarkMode(listener: (dark: boolean) => void): void {
  if (parent === window) {
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.addEventListener("change", () => listener(scheme.matches));
    listener(scheme.matches);
    return;
  }
  const { body } = parent.document;
  const report = () => listener(body.classList.contains("dark-mode"));
  new MutationObserver(report).observe(body, { attributeFilter: ["class"] });
  report();
}

/** TensorBoard calls the iframe's `reload` for its reload button and for auto-reload. */
export function onReload(listener: () => void): void {
  if (frameElement) Object.assign(frameElement, { reload: listener });
}

/** Keys go to TensorBoard's page until ours is clicked. This takes them, unless they are in use there. */
export function takeKeys(): void {
  const { document: page } = parent;
  const inUse = page.activeElement?.closest("input, textarea, [role=dialog], [role=menu], [role=listbox]");
  if (page.hasFocus() && !inUse) focus();
}

/** TensorBoard keeps the iframe of a tab that is not shown, at height 0. */
export function isShown(): boolean {
  return !document.hidden && innerHeight > 0;
}

/** TensorBoard serves its own fonts, but an iframe inherits none. Their addresses lack the path prefix. */
export function fontRules(): string[] {
  const root = new URL(".", parent.location.href).href;
  return [...parent.document.querySelectorAll("style")]
    .flatMap((style) => [...(style.sheet?.cssRules ?? [])])
    .map((rule) => rule.cssText)
    .filter((text) => text.startsWith("@font-face") && text.includes('url("/font-roboto/'))
    .map((text) => text.replace('url("/', () => `url("${root}`));
}
