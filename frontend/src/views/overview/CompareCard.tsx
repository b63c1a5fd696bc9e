import { useContext } from "preact/hooks";
import { useQuery } from "../../api/client";
import { TextButton } from "../../components/buttons";
import { Headline } from "../../components/Headline";
import { Panel } from "../../components/Panel";
import { baselineKeys, defaultPair, pairKeys } from "../../state/baseline";
import { navigate, runKey } from "../../state/link";
import { Pinned } from "../../state/pinned";
import { useRuns } from "../../state/polling";

/** The shown run against its likeliest baseline or, if it is that baseline, the next run against it. */
export function CompareCard() {
  const shown = runKey.value;
  const runs = useRuns().names;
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
        <TextButton onClick={() => navigate({ ...pairKeys(first, second), view: "compare" })}>
          See the evidence
        </TextButton>
      }
    >
      {query.data && <Headline comparison={query.data} />}
    </Panel>
  );
}
