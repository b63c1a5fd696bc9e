import type { Grouping } from "../api/types";
import { GROUPINGS } from "../state/groupings";
import { Segments } from "./controls";

interface Props {
  by: Grouping;
  groupings: Grouping[];
  onChange(by: Grouping): void;
}

export function GroupingPicker({ by, groupings, onChange }: Props) {
  const options = groupings.map((value) => ({ value, text: GROUPINGS[value].label }));
  return (
    <div class="field">
      <span class="muted">Group by</span>
      <Segments label="Group by" value={by} options={options} onChange={onChange} />
    </div>
  );
}
