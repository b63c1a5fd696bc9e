import type { Named, Row } from "../api/types";
import { digest } from "../text/digest";

export type RowKeys = { row?: string; variant?: string };

/** How a link names a row. Rows of one name differ in their domain, or in text such as their shapes. */
export function rowKeys({ name, domain, metrics = {} }: Named & Partial<Pick<Row, "metrics">>): RowKeys {
  const texts = Object.values(metrics).filter((value) => typeof value === "string");
  const parts = [domain, texts].map((part) => digest(JSON.stringify(part ?? null)).toString(36));
  return { row: name, variant: parts.join(".") };
}

/** The index of that row, else of the first with its name and domain, else with its name, else -1. */
export function findRow(rows: Row[], { row, variant }: RowKeys): number {
  const starts = [variant ?? "", `${variant?.split(".")[0]}.`, ""];
  const found = starts.map((start) =>
    rows.findIndex((each) => each.name === row && rowKeys(each).variant?.startsWith(start)),
  );
  return found.find((index) => index >= 0) ?? -1;
}
