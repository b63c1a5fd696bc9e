import { useContext } from "preact/hooks";
import { useQuery } from "../../api/client";
import { Panel } from "../../components/Panel";
import { useRuns } from "../../shell/polling";
import { navigate, runKey } from "../../state/link";
import { Pinned } from "../../state/pinned";
import { baselineKeys, defaultPair, pairKeys } from "./baseline";
import { Headline } from "./wording";

/** The shown run against its likeliest baseline or, if it is that baseline, the next run against it. */
export function CompareCard() {
  const shown = runKey.value;
  const runs = useRuns().data?.runs.map(({ name }) => name) ?? [];
  const [first, second] =
    defaultPair(shown.run, runs)?.map((run) => (run === shown.run ? shown : { run })) ?? [];
  const query = useQuery("compare", first && second ? { ...second, ...baselineKeys(first) } : null);
  // Nobody asked for this pair, so runs that have nothing in common are no cause for an error.
  if (useContext(Pinned) || !first || !second || query.error) return null;
  return (
    <Panel
      title="What changed"
      subtitle="Whole runs"
      class="compare-card"
      query={query}
      actions={
        <button
          type="button"
          class="text-button"
          onClick={() => navigate({ ...pairKeys(first, second), view: "compare" })}
        >
          See the evidence
        </button>
      }
    >
      {query.data && <Headline comparison={query.data} />}
    </Panel>
  );
}
