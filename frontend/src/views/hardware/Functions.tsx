import { useQuery } from "../../api/client";
import type { HardwareRow } from "../../api/types";
import { Panel } from "../../components/Panel";
import { useSelection } from "../../state/pinned";
import { formatSeconds } from "../../text/format";

export function Functions({ subject }: { subject: HardwareRow }) {
  const selection = useSelection();
  const isTask = subject.role !== null;
  const query = useQuery(
    "functions",
    isTask || !subject.id ? { ...selection, task: isTask ? subject.name : undefined } : null,
  );
  const rows = query.data?.rows.filter(({ cpu_s }) => cpu_s) ?? [];
  if (rows.length === 0 && !query.error) return null;
  return (
    <Panel
      id="functions"
      title="Hottest functions"
      subtitle="CPU time"
      query={query}
      csv={() => [
        ["name", "domain", "cpu_s"],
        ...rows.map(({ name, domain, cpu_s }) => [name, domain, cpu_s]),
      ]}
    >
      <ul class="functions">
        {rows.map(({ name, domain, cpu_s }) => (
          <li
            key={`${domain} ${name}`}
            title={`${name} (${domain})`}
            style={{ "--share": (cpu_s ?? 0) / (rows[0].cpu_s ?? 1) }}
          >
            <bdi>{name}</bdi>
            <span class="reading">{formatSeconds(cpu_s)}</span>
          </li>
        ))}
      </ul>
    </Panel>
  );
}
