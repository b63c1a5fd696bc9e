/**
 * The zoomed branch and its ancestors fill the width; each row below divides its parent.
 *
 *   |------------- thread -------------|
 *   |------------- focus --------------|
 *   |---- longest ----|-- next --|
 */

import { type CallNode, pathTo } from "./callTree";

export interface Frame {
  branch: CallNode;
  leftPx: number;
  widthPx: number;
}

const NARROWEST_PX = 0.5;

/** One list for each depth, left to right. Frames too narrow to see are left for a closer zoom. */
export function layOut(focus: CallNode, widthPx: number): Frame[][] {
  const rows = pathTo(focus).map((branch) => [{ branch, leftPx: 0, widthPx }]);
  for (;;) {
    const row = rows[rows.length - 1].flatMap(childFrames);
    if (row.length === 0) return rows;
    rows.push(row);
  }
}

function childFrames({ branch, leftPx, widthPx }: Frame): Frame[] {
  // Tasks that overlap can add up to more than their parent. They still have to fit under it.
  const sum_s = branch.children.reduce((sum, child) => sum + child.node.total_s, 0);
  const pxPerSecond = widthPx / Math.max(branch.node.total_s, sum_s);
  let at = leftPx;
  return branch.children
    .map((child) => {
      const frame = { branch: child, leftPx: at, widthPx: child.node.total_s * pxPerSecond };
      at += frame.widthPx;
      return frame;
    })
    .filter((frame) => frame.widthPx >= NARROWEST_PX);
}

export function frameAt(rows: Frame[][], depth: number, xPx: number): Frame | undefined {
  return rows[depth]?.find(({ leftPx, widthPx }) => xPx >= leftPx && xPx < leftPx + widthPx);
}

/** Where an arrow key leads from a frame. */
export function neighbour(rows: Frame[][], { branch }: Frame, key: string): Frame | undefined {
  const row = rows[branch.depth];
  const at = row.findIndex((frame) => frame.branch === branch);
  if (key === "ArrowLeft") return row[at - 1];
  if (key === "ArrowRight") return row[at + 1];
  if (key === "ArrowUp") return rows[branch.depth - 1]?.find((frame) => frame.branch === branch.parent);
  if (key === "ArrowDown") return rows[branch.depth + 1]?.find((frame) => frame.branch.parent === branch);
}
