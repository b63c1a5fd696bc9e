import { expect, test } from "vitest";
import type { TreeNode } from "../../api/types";
import { buildTree } from "../../charts/flame/callTree";
import { frameAt, layOut, neighbour } from "../../charts/flame/flameLayout";
import { visibleRows } from "./treeRows";

function node(name: string, parent: number, total_s: number): TreeNode {
  return { name, parent, total_s, domain: null, role: null, count: 1, self_s: null, slowest: null };
}

const NODES = [
  node("main", -1, 10),
  node("backward", 0, 2),
  node("forward", 0, 6),
  node("conv", 2, 3),
  node("conv_grad", 1, 1),
  node("gemm", 4, 0.001),
];
const tree = buildTree({ nodes: NODES });
const idOf = (name: string, of = tree) => [...of.byId.values()].find((at) => at.node.name === name)?.id ?? "";
const shown = (toggled: string[], filter = "") =>
  visibleRows(tree, new Set(toggled.map((name) => idOf(name))), filter).map(({ branch }) => branch.node.name);

test("the longest path is open at first, and toggles change that", () => {
  expect(shown([])).toEqual(["main", "forward", "conv", "backward"]);
  expect(shown(["forward", "backward"])).toEqual(["main", "forward", "backward", "conv_grad"]);
});

test("a filter opens the way to its matches, which can be opened in turn", () => {
  expect(shown([], "GRAD")).toEqual(["main", "backward", "conv_grad"]);
  expect(shown(["conv_grad"], "grad")).toEqual(["main", "backward", "conv_grad", "gemm"]);
});

test("a branch keeps its id when others come and go, and namesakes differ", () => {
  const other = buildTree({ nodes: [node("main", -1, 1), node("forward", 0, 1), node("main", -1, 1)] });
  expect(idOf("forward", other)).toBe(idOf("forward"));
  expect(other.byId.size).toBe(3);
});

test("flame frames divide their parent, longest first, down to half a pixel", () => {
  const rows = layOut(tree.roots[0], 100);
  expect(
    rows.map((row) => row.map(({ branch, leftPx, widthPx }) => [branch.node.name, leftPx, widthPx].join())),
  ).toEqual([["main,0,100"], ["forward,0,60", "backward,60,20"], ["conv,0,30", "conv_grad,60,10"]]);
  expect([frameAt(rows, 1, 60), frameAt(rows, 1, 80)]).toEqual([rows[1][1], undefined]);
  expect(neighbour(rows, rows[1][1], "ArrowDown")).toBe(rows[2][1]);
});

test("children that overlap still fit under their parent", () => {
  const { roots } = buildTree({ nodes: [node("main", -1, 1), node("a", 0, 1), node("b", 0, 1)] });
  expect(layOut(roots[0], 100)[1].map(({ widthPx }) => widthPx)).toEqual([50, 50]);
});
