import { useMemo } from "preact/hooks";
import { useQuery } from "../../api/client";
import type { Selection } from "../../api/queries";
import { buildTree } from "../../charts/flame/callTree";
import { opDetailText, stepCounts } from "../../text/coverage";

export const NO_CALLS = "No calls were recorded in this selection.";

export function useCallTree(selection: Selection) {
  const query = useQuery("tree", selection);
  const tree = useMemo(() => query.data && buildTree(query.data), [query.data]);
  const overview = useQuery("overview", selection).data;
  return { query, tree, coverage: overview && opDetailText(stepCounts(overview)) };
}
