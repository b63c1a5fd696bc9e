import type { Named, Row } from "../api/types";
import { digest } from "../digest";

export type RowKeys = { row?: string; variant?: string };

/** How a link names a row. Rows of one name differ in their domain, or in text such as their shapes. */
export function rowKeys({ name, domain, metrics = {} }: Named & Partial<Pick<Row, "metrics">>): RowKeys {
  const texts = Object.values(metrics).filter((value) => typeof value === "string");
  return { row: name, variant: digest(JSON.stringify([domain, ...texts])).toString(36) };
}

/** The index of that row, else of the first with its name, else -1. */
export function findRow(rows: Row[], { row, variant }: RowKeys): number {
  const exact = rows.findIndex((each) => each.name === row && rowKeys(each).variant === variant);
  return exact >= 0 ? exact : rows.findIndex((each) => each.name === row);
}
