/** Finding names. The server searches by the same rule: tests/cases/search.json holds both to it. */

type Matcher = (name: string) => boolean;

/** Letter by letter, as the server does it. JavaScript lowers these two by their place in a word, or to two letters. */
const lower = (text: string) => text.replaceAll("Σ", "σ").replaceAll("İ", "i").toLowerCase();

function containing(text: string): Matcher {
  const part = lower(text);
  return (name) => lower(name).includes(part);
}

/** The filter of a table: a part of the name, in any letter case. */
export const filterMatcher = (filter: string): Matcher => containing(filter.trim());

/** The timeline's search: a part of the name in any letter case, or the whole name in double quotes. */
export function searchMatcher(text: string): Matcher {
  const quoted = /^"(.*)"$/s.exec(text)?.[1];
  return quoted === undefined ? containing(text) : (name) => name === quoted;
}
