/** The call tree, linked both ways. */

import type { Tree, TreeNode } from "../../api/types";
import { digest } from "../../text/digest";

export interface CallNode {
  /** A digest of the path, for links: it stays the same in another epoch, and while the run grows. */
  id: string;
  node: TreeNode;
  depth: number;
  parent: CallNode | null;
  /** Longest first. */
  children: CallNode[];
}

export interface CallTree {
  /** In the server's order. */
  roots: CallNode[];
  /** Parents come before their children. */
  byId: Map<string, CallNode>;
}

export function buildTree({ nodes }: Tree): CallTree {
  const branches: CallNode[] = [];
  const byId = new Map<string, CallNode>();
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
export function pathTo(branch: CallNode): CallNode[] {
  const path = [];
  for (let at: CallNode | null = branch; at; at = at.parent) path.push(at);
  return path.reverse();
}
