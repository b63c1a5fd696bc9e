import { useQuery } from "../../api/client";
import type { Selection } from "../../api/queries";
import { FactList } from "../../components/Facts";
import { Panel } from "../../components/Panel";
import { formatValue } from "../../text/format";

const LEADING_FIGURES = 6;

/** Elapsed time leads, and the metrics that we know go before a report's own headings and raw events. */
function prominence(key: string): number {
  return key === "elapsed_s" ? 2 : Number(key === key.toLowerCase());
}

/** Figures about the whole run, such as those of a VTune summary. */
export function Summary({ selection, footer }: { selection: Selection; footer?: string }) {
  const query = useQuery("table", { ...selection, by: "task" });
  const figures = (query.data?.summary_columns ?? []).map(({ key, label, unit }) => {
    const value = query.data?.summary[key] ?? null;
    return { key, label, value: formatValue(value, unit), numeric: typeof value === "number" };
  });
  const leading = figures
    .filter(({ numeric }) => numeric)
    .sort((a, b) => prominence(b.key) - prominence(a.key))
    .slice(0, LEADING_FIGURES);
  const rest = figures.filter((figure) => !leading.includes(figure));
  return (
    <Panel id="summary" title="Summary" query={query} footer={footer}>
      {leading.length > 0 && <FactList class="summary-figures" facts={leading} />}
      {rest.length > 0 && <FactList class="fact-list summary-rest" facts={rest} />}
      {query.data && figures.length === 0 && (
        <p class="empty">These files hold no figures about the whole run.</p>
      )}
    </Panel>
  );
}
