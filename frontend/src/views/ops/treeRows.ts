/** The rows that the table of a call tree shows. */

import type { CallNode, CallTree } from "../../charts/flame/callTree";
import { comparer, type Sort } from "../../components/table/sorting";
import { filterMatcher } from "../../text/search";

/** What is open at first: the way down to the first thread's longest leaf, as far as it takes a tenth of the time. */
function hotPath({ roots }: CallTree): Set<CallNode> {
  const path = new Set<CallNode>();
  for (let at = roots[0]; at && at.node.total_s >= roots[0].node.total_s / 10; at = at.children[0])
    path.add(at);
  return path;
}

export interface TreeRow {
  branch: CallNode;
  /** Undefined for a leaf. */
  expanded: boolean | undefined;
}

/**
 * `toggled` names the branches that are not as they were at first. A filter keeps the matches with
 * their ancestors, which it opens, and their descendants.
 */
export function visibleRows(tree: CallTree, toggled: Set<string>, filter: string, sort?: Sort): TreeRow[] {
  const matches = filterMatcher(filter);
  const open = filter.trim() ? new Set<CallNode>() : hotPath(tree);
  if (filter.trim()) {
    for (const branch of [...tree.byId.values()].reverse()) {
      if (branch.parent && (open.has(branch) || matches(branch.node.name))) open.add(branch.parent);
    }
  }
  const order =
    sort &&
    comparer(
      ({ node }: CallNode) => node[sort.key as "name" | "count" | "total_s" | "self_s"],
      sort.descending,
    );
  const rows: TreeRow[] = [];
  // A stack of our own: recursion in the profiled program can nest deeper than the browser's allows.
  const pending: { branch: CallNode; underMatch: boolean }[] = [];
  const queue = (siblings: CallNode[], underMatch: boolean) => {
    const kept = siblings.filter((branch) => underMatch || open.has(branch) || matches(branch.node.name));
    for (const branch of (order ? kept.sort(order) : kept).reverse()) pending.push({ branch, underMatch });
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
