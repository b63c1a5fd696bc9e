import { useMemo } from "preact/hooks";
import { useQuery } from "../../api/client";
import type { Selection } from "../../api/types";
import { opDetailText } from "../../components/coverage";
import { buildTree } from "./callTree";

export const NO_CALLS = "No calls were recorded in this selection.";

export function useCallTree(selection: Selection) {
  const query = useQuery("tree", selection);
  const tree = useMemo(() => query.data && buildTree(query.data), [query.data]);
  const phases = useQuery("overview", selection).data?.phases ?? [];
  const total = (key: "steps" | "steps_with_ops") => phases.reduce((sum, phase) => sum + phase[key], 0);
  return {
    query,
    tree,
    coverage: opDetailText({ steps: total("steps"), steps_with_ops: total("steps_with_ops") }),
  };
}
