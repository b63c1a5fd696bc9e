import { useState } from "preact/hooks";
import { useQuery } from "../../api/client";
import type { Selection } from "../../api/queries";
import type { ShownSetting } from "../../api/types";
import { Button } from "../../components/buttons";
import { FactList } from "../../components/Facts";
import { Panel } from "../../components/Panel";
import { tipProps, useTipCleanup } from "../../components/Tooltip";
import { counted } from "../../text/format";

function factOf({ label, value, spelling, is_default }: ShownSetting) {
  const tip = spelling && spelling !== label ? tipProps(<code>{spelling}</code>) : {};
  return {
    label,
    value: (
      <bdi class={is_default ? "muted" : undefined} {...tip}>
        {value}
      </bdi>
    ),
  };
}

export function Setup({ selection: { run, launch, epoch, phase, rank } }: { selection: Selection }) {
  useTipCleanup();
  const query = useQuery("settings", { run, launch, epoch, phase, rank });
  const [showsAll, setShowsAll] = useState(false);
  const groups = query.data?.groups ?? [];
  const all = groups.flatMap(({ settings }) => settings);
  const defaults = all.filter((each) => each.is_default).length;
  return (
    <Panel
      id="setup"
      title="Machine and settings"
      query={query}
      csv={() => [["setting", "value"], ...all.map(({ label, value }) => [label, value])]}
      actions={
        defaults > 0 && (
          <Button onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? "Hide" : "Show"} {counted(defaults, "default")}
          </Button>
        )
      }
    >
      {query.data && groups.length === 0 && <p class="empty">These files do not describe the machine.</p>}
      <div class="setting-groups">
        {groups.map(({ title, settings }) => {
          const shown = settings.filter((each) => showsAll || !each.is_default);
          return (
            shown.length > 0 && (
              <div key={title}>
                <h3>{title}</h3>
                <FactList class="fact-list" facts={shown.map(factOf)} />
              </div>
            )
          );
        })}
      </div>
    </Panel>
  );
}
