import { useQuery } from "../../api/client";
import type { RunKey } from "../../api/queries";
import { FactList } from "../../components/Facts";
import { Panel } from "../../components/Panel";

export function Setup({ selection: { run, launch } }: { selection: RunKey }) {
  const query = useQuery("run", { run, launch });
  const setup = query.data?.setup;
  return (
    <Panel id="setup" title="Machine and settings" query={query}>
      {setup?.length === 0 && <p class="empty">These files do not describe the machine.</p>}
      <FactList class="fact-list" facts={setup ?? []} />
    </Panel>
  );
}
