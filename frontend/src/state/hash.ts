/** The link format: `#itt&p.itt.v=1&p.itt.run=a%2Fb`. Other tokens are TensorBoard's and stay as they are. */

export type Link = Readonly<Record<string, string | undefined>>;

export const LINK_VERSION = 1;
const PREFIX = "p.itt.";

const tokens = (hash: string) => hash.replace(/^#/, "").split("&").filter(Boolean);

export function parseHash(hash: string): { link: Link; version: number } {
  // Unlike decodeURIComponent, URLSearchParams survives a link that was cut in the middle of an escape.
  const pairs = [...new URLSearchParams(tokens(hash).join("&").replaceAll("+", "%2B"))];
  const { v, ...link } = Object.fromEntries(
    pairs.filter(([key]) => key.startsWith(PREFIX)).map(([key, value]) => [key.slice(PREFIX.length), value]),
  );
  return { link, version: Number(v ?? LINK_VERSION) };
}

/** Chat programs and Markdown end a link at the punctuation that encodeURIComponent leaves alone. */
function encode(text: string): string {
  return new URLSearchParams({ "": text }).toString().slice(1).replaceAll("+", "%20").replaceAll("*", "%2A");
}

export function hashWith(hash: string, link: Link): string {
  const foreign = tokens(hash).filter((token) => !token.startsWith(PREFIX));
  const tab = foreign.some((token) => !token.includes("=")) ? [] : ["itt"];
  const ours = Object.entries({ v: String(LINK_VERSION), ...link }).flatMap(([key, value]) =>
    value === undefined ? [] : [`${PREFIX}${encode(key)}=${encode(value)}`],
  );
  return `#${[...tab, ...foreign, ...ours].join("&")}`;
}
