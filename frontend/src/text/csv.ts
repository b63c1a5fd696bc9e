export type Cell = string | number | null;

/** A spreadsheet runs a cell that starts like a formula, even in quotes; an apostrophe keeps it text. */
function cellText(cell: Cell): string {
  if (typeof cell !== "string") return cell === null ? "" : String(cell);
  const inert = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/.test(cell) ? `'${cell}` : cell;
  return `"${inert.replaceAll('"', '""')}"`;
}

export function csvText(rows: Cell[][]): string {
  return rows.map((row) => `${row.map(cellText).join(",")}\r\n`).join("");
}
