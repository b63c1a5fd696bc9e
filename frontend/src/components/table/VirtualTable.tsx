/** A table of any length that is one tab stop: arrows move between rows and Enter opens one. */

import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { tipProps, useTipCleanup } from "../Tooltip";
import type { Sort } from "./sorting";
import { HEADER_HEIGHT_PX, ROW_HEIGHT_PX, useVirtualRows } from "./useVirtualRows";

export interface TableColumn<Item> {
  key: string;
  label: string;
  help: ComponentChildren;
  numeric: boolean;
  /** The key of another column, whose order it shares. */
  sortsAs?: string;
  /** The first column also takes whatever room is left. */
  widthPx: number;
  cell(item: Item): ComponentChildren;
  /** The length of a bar behind the cell, from 0 to 1. */
  bar?(item: Item): number;
}

interface Props<Item> {
  label: string;
  items: Item[];
  columns: TableColumn<Item>[];
  sort?: Sort;
  onSort(sort: Sort): void;
  onOpen?(item: Item): void;
  /** The index of a row to highlight and scroll to, or -1. */
  marked?: number;
  /** Makes it a tree. */
  nesting?(item: Item): { level: number; expanded: boolean | undefined };
  /** Handles another key on a row, and returns the row to move to; undefined leaves the key alone. */
  onKey?(key: string, index: number): number | undefined;
}

const PAGE_ROWS = 15;

export function VirtualTable<Item>(props: Props<Item>) {
  const { items, columns, sort, onSort, onOpen, marked = -1, nesting } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const movedByKey = useRef(false);
  const [wanted, setActive] = useState(0);
  const active = Math.max(Math.min(wanted, items.length - 1), 0);
  const virtualizer = useVirtualRows(scroller, items.length, active);
  useTipCleanup();

  useEffect(() => {
    if (marked < 0) return;
    setActive(marked);
    virtualizer.scrollToIndex(marked, { align: "center" });
  }, [marked < 0 ? undefined : props.label, marked >= 0]);

  useLayoutEffect(() => {
    if (!movedByKey.current) return;
    movedByKey.current = false;
    scroller.current?.querySelector<HTMLElement>('tr[tabindex="0"]')?.focus();
  });

  function onKeyDown(event: KeyboardEvent, index: number) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter") return onOpen?.(items[index]);
    const moves: Record<string, number> = {
      ArrowDown: index + 1,
      ArrowUp: index - 1,
      PageDown: index + PAGE_ROWS,
      PageUp: index - PAGE_ROWS,
      Home: 0,
      End: items.length - 1,
    };
    const target = moves[event.key] ?? props.onKey?.(event.key, index);
    if (target === undefined) return;
    event.preventDefault();
    const next = Math.max(Math.min(target, items.length - 1), 0);
    movedByKey.current = next !== active;
    setActive(next);
  }

  const sortBy = ({ numeric, sortsAs, key }: TableColumn<Item>) =>
    onSort({ key: sortsAs ?? key, descending: sort?.key === (sortsAs ?? key) ? !sort.descending : numeric });
  const widths = columns.map(({ widthPx }, i) => (i ? `${widthPx}px` : `minmax(${widthPx}px, 1fr)`));
  const style = {
    "--columns": widths.join(" "),
    "--row-height": `${ROW_HEIGHT_PX}px`,
    "--header-height": `${HEADER_HEIGHT_PX}px`,
    minWidth: `${columns.reduce((sum, column) => sum + column.widthPx, 0)}px`,
  };
  const direction = sort?.descending ? "descending" : "ascending";

  return (
    <div ref={scroller} class="rows" style={{ scrollPaddingTop: `${HEADER_HEIGHT_PX}px` }}>
      <table
        role={nesting ? "treegrid" : "grid"}
        aria-label={props.label}
        aria-rowcount={items.length + 1}
        style={style}
      >
        <thead>
          <tr aria-rowindex={1}>
            {columns.map((column) => (
              <th
                key={column.key}
                scope="col"
                class={column.numeric ? "number" : undefined}
                aria-sort={sort?.key === column.key ? direction : undefined}
              >
                <button type="button" onClick={() => sortBy(column)} {...tipProps(column.help)}>
                  <span>{column.label}</span>
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody class={onOpen && "openable"} style={{ height: `${items.length * ROW_HEIGHT_PX}px` }}>
          {virtualizer.getVirtualItems().map(({ index }) => (
            <tr
              key={index}
              style={{ top: `${index * ROW_HEIGHT_PX}px` }}
              tabIndex={index === active ? 0 : -1}
              aria-rowindex={index + 2}
              aria-selected={index === marked}
              aria-level={nesting?.(items[index]).level}
              aria-expanded={nesting?.(items[index]).expanded}
              onFocus={() => setActive(index)}
              onKeyDown={(event) => onKeyDown(event, index)}
              // Dragging over a name to copy it also ends in a click.
              onClick={() => getSelection()?.toString() || onOpen?.(items[index])}
            >
              {columns.map((column) => (
                <td key={column.key} class={column.numeric ? "number" : undefined}>
                  {column.bar && <span class="cell-bar" style={{ "--share": column.bar(items[index]) }} />}
                  {column.cell(items[index])}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
