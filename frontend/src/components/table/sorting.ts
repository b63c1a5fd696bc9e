export interface Sort {
  key: string;
  descending: boolean;
}

const COLLATOR = new Intl.Collator("en", { numeric: true });

/** Items without a value come last in both directions. */
export function comparer<Item>(value: (item: Item) => number | string | null, descending: boolean) {
  return (a: Item, b: Item): number => {
    const [x, y] = [value(a), value(b)];
    if (x == null || y == null) return Number(x == null) - Number(y == null);
    const order = typeof x === "number" && typeof y === "number" ? x - y : COLLATOR.compare(`${x}`, `${y}`);
    return descending ? -order : order;
  };
}

/** In a link, `-total_s` is descending and `total_s` ascending. */
export function parseSort(text: string | undefined): Sort | undefined {
  return text ? { key: text.replace(/^-/, ""), descending: text.startsWith("-") } : undefined;
}

export function sortText({ key, descending }: Sort): string {
  return descending ? `-${key}` : key;
}
