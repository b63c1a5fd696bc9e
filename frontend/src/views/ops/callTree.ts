/** The call tree, linked both ways, and the rows that its table shows. */

import type { Tree, TreeNode } from "../../api/types";
import { matcher } from "../../components/fields";
import type { Sort } from "../../components/VirtualTable";
import { digest } from "../../digest";

export interface Branch {
  /** A digest of the path, for links: it stays the same in another epoch, and while the run grows. */
  id: string;
  node: TreeNode;
  depth: number;
  parent: Branch | null;
  /** Longest first. */
  children: Branch[];
}

export interface CallTree {
  /** In the server's order. */
  roots: Branch[];
  /** Parents come before their children. */
  byId: Map<string, Branch>;
}

export function buildTree({ nodes }: Tree): CallTree {
  const branches: Branch[] = [];
  const byId = new Map<string, Branch>();
  for (const node of nodes) {
    const parent = branches[node.parent] ?? null;
    let id = digest(`${parent?.id}\n${node.domain}\n${node.name}`).toString(36);
    // Threads can share a name, and digests can collide.
    while (byId.has(id)) id = digest(`${id}+`).toString(36);
    const branch = { id, node, depth: parent ? parent.depth + 1 : 0, parent, children: [] };
    branches.push(branch);
    byId.set(id, branch);
    parent?.children.push(branch);
  }
  for (const { children } of branches) children.sort((a, b) => b.node.total_s - a.node.total_s);
  return { roots: branches.filter(({ parent }) => !parent), byId };
}

/** From the thread down to the branch itself. */
export function pathTo(branch: Branch): Branch[] {
  const path = [];
  for (let at: Branch | null = branch; at; at = at.parent) path.push(at);
  return path.reverse();
}

/** What is open at first: the way down to the first thread's longest leaf, as far as it takes a tenth of the time. */
function hotPath({ roots }: CallTree): Set<Branch> {
  const path = new Set<Branch>();
  for (let at = roots[0]; at && at.node.total_s >= roots[0].node.total_s / 10; at = at.children[0])
    path.add(at);
  return path;
}

export interface TreeRow {
  branch: Branch;
  /** Undefined for a leaf. */
  expanded: boolean | undefined;
}

function comparer({ key, descending }: Sort): (a: Branch, b: Branch) => number {
  const sign = descending ? -1 : 1;
  if (key === "name") return (a, b) => sign * a.node.name.localeCompare(b.node.name, "en", { numeric: true });
  const value = ({ node }: Branch) => node[key as "count" | "total_s" | "self_s"] ?? sign * Number.MAX_VALUE;
  return (a, b) => sign * (value(a) - value(b));
}

/**
 * `toggled` names the branches that are not as they were at first. A filter keeps the matches with
 * their ancestors, which it opens, and their descendants.
 */
export function visibleRows(tree: CallTree, toggled: Set<string>, filter: string, sort?: Sort): TreeRow[] {
  const matches = matcher(filter);
  const open = filter.trim() ? new Set<Branch>() : hotPath(tree);
  if (filter.trim()) {
    for (const branch of [...tree.byId.values()].reverse()) {
      if (branch.parent && (open.has(branch) || matches(branch.node.name))) open.add(branch.parent);
    }
  }
  const rows: TreeRow[] = [];
  // A stack of our own: recursion in the profiled program can nest deeper than the browser's allows.
  const pending: { branch: Branch; underMatch: boolean }[] = [];
  const queue = (siblings: Branch[], underMatch: boolean) => {
    const kept = siblings.filter((branch) => underMatch || open.has(branch) || matches(branch.node.name));
    for (const branch of (sort ? kept.sort(comparer(sort)) : kept).reverse())
      pending.push({ branch, underMatch });
  };
  queue(tree.roots, false);
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { branch, underMatch } = next;
    const expanded = branch.children.length ? open.has(branch) !== toggled.has(branch.id) : undefined;
    rows.push({ branch, expanded });
    if (expanded) queue(branch.children, underMatch || matches(branch.node.name));
  }
  return rows;
}
