import type { Column, Unit } from "../../api/types";

const SUFFIXES: [suffix: string, unit: Unit][] = [
  ["_gb_per_s", "GB/s"],
  ["_per_s", ""],
  ["_s", "s"],
  ["_pct", "%"],
  ["_bytes", "bytes"],
  ["_hz", "Hz"],
];

/** Known keys carry their unit, such as `elapsed_s`. Any other is a report's own heading and stays as it is. */
export function summaryColumn(key: string, columns: Column[]): Pick<Column, "label" | "unit"> {
  const described = columns.find((column) => column.key === key);
  if (described) return described;
  if (!/^[a-z][a-z0-9_]*$/.test(key)) return { label: key, unit: "" };
  const [suffix, unit] = SUFFIXES.find(([suffix]) => key.endsWith(suffix)) ?? ["", ""];
  const words = (unit ? key.slice(0, -suffix.length) : key).replaceAll("_", " ");
  const label = words.replace(/\b(cpu|cpi|dram|l\d|llc)\b|^./g, (text) => text.toUpperCase());
  return { label, unit };
}
