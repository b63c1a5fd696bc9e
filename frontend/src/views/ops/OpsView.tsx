/** Owns the link's keys `as`, `by`, `filter`, `sort`, `row`, `variant`, `toggled` and `zoom`. */

import type { RunInfo } from "../../api/types";
import { parseSort, sortText } from "../../components/fields";
import { Segments } from "../../components/Select";
import type { Sort } from "../../components/VirtualTable";
import { adjust, navigate } from "../../state/link";
import { useLink, useSelection } from "../../state/pinned";
import { rowKeys } from "../../state/rowKeys";
import { FlameGraph } from "./FlameGraph";
import { GroupingPicker } from "./GroupingPicker";
import { defaultGrouping, groupingsOf } from "./groupings";
import { OpsTable } from "./OpsTable";
import { TreeTable } from "./TreeTable";

const FORMS = [
  { value: undefined, text: "Table" },
  { value: "tree", text: "Tree" },
  { value: "flame", text: "Flame graph" },
];

export function OpsView({ run }: { run: RunInfo }) {
  const keys = useLink();
  const groupings = groupingsOf(run);
  const by = groupings.find((grouping) => grouping === keys.by) ?? defaultGrouping(run);
  const form = run.has_timeline ? FORMS.find(({ value }) => value === keys.as)?.value : undefined;
  const shared = { selection: useSelection(), filter: keys.filter };
  const sorting = { sort: parseSort(keys.sort), onSort: (sort: Sort) => navigate({ sort: sortText(sort) }) };

  return (
    <div class="ops">
      <div class="ops-controls">
        {run.has_timeline && (
          <Segments
            label="Show as"
            value={form}
            options={FORMS}
            onChange={(as) => navigate({ as, sort: undefined })}
          />
        )}
        {!form && groupings.length > 1 && (
          <GroupingPicker
            by={by}
            groupings={groupings}
            onChange={(value) => navigate({ by: value, row: undefined, variant: undefined })}
          />
        )}
        <input
          type="search"
          aria-label="Filter by name"
          placeholder="Filter by name"
          spellcheck={false}
          value={keys.filter ?? ""}
          onInput={(event) => adjust({ filter: event.currentTarget.value || undefined, toggled: undefined })}
        />
      </div>
      {!form && (
        <OpsTable {...shared} {...sorting} by={by} marked={keys} onLeave={(row) => adjust(rowKeys(row))} />
      )}
      {form === "tree" && (
        <TreeTable
          {...shared}
          {...sorting}
          toggled={keys.toggled?.split(".") ?? []}
          onToggled={(ids) => adjust({ toggled: ids.join(".") || undefined })}
        />
      )}
      {form === "flame" && <FlameGraph {...shared} zoom={keys.zoom} onZoom={(zoom) => navigate({ zoom })} />}
    </div>
  );
}
