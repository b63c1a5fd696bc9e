import { useContext, useEffect } from "preact/hooks";
import { useQuery } from "../../api/client";
import type { RunKey } from "../../api/queries";
import type { RunInfo } from "../../api/types";
import { TextButton } from "../../components/buttons";
import { Headline } from "../../components/Headline";
import { NewerLaunch } from "../../components/launches";
import { Panel } from "../../components/Panel";
import { baselineKeys, isBaselineOf, pairKeys, useNeighbour } from "../../state/baseline";
import { runAt, useLaunch } from "../../state/launches";
import { adjust, link, navigate, runKey } from "../../state/link";
import { Pinned } from "../../state/pinned";

function Verdict({ run, versus }: { run: RunInfo; versus: RunKey }) {
  const other = useLaunch(versus);
  const sides = [runKey.value, versus];
  const [first, second] = other.data && isBaselineOf(run, other.data) ? sides : sides.reverse();
  const query = useQuery("compare", other.data ? { ...second, ...baselineKeys(first) } : null);
  const offer = <NewerLaunch runKey={versus} polled={other} />;
  // Nobody asked for this pair, so runs that have nothing in common are no cause for an error.
  if (query.error || (other.error && (other.error.status || !other.data))) return offer;
  return (
    <Panel
      title="What changed"
      subtitle="Whole runs"
      class="compare-card"
      query={{ ...query, loading: query.loading || !other.data }}
      actions={
        query.data && (
          <TextButton onClick={() => navigate({ ...pairKeys(first, second), view: "compare" })}>
            See the evidence
          </TextButton>
        )
      }
    >
      {query.data && <Headline comparison={query.data} />}
      {offer}
    </Panel>
  );
}

function Card({ run }: { run: RunInfo }) {
  const versus = runAt(link.value, "versus_");
  const { neighbour } = useNeighbour(run.name);
  // Named in the address at once, so that the link keeps its meaning when more runs appear.
  useEffect(() => {
    if (!versus && neighbour !== undefined) adjust({ versus_run: neighbour, versus_launch: undefined });
  });
  return versus ? <Verdict run={run} versus={versus} /> : null;
}

/** The shown run against its likeliest baseline or, if it is that baseline, the next run against it. */
export function CompareCard({ run }: { run: RunInfo }) {
  return useContext(Pinned) ? null : <Card run={run} />;
}
