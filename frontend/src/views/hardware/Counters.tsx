/** The run's counters in small, each leading to its track on the timeline. */

import { useQuery } from "../../api/client";
import type { RunKey, Selection } from "../../api/queries";
import type { CounterTrack, Span } from "../../api/types";
import { cachedCounterTile, segmentsIn } from "../../charts/timeline/tiles/counters";
import { rootZoom } from "../../charts/timeline/tiles/tileGrid";
import { lengthNs, xAt } from "../../charts/timeline/viewport";
import { Panel } from "../../components/Panel";
import { showSpan } from "../../state/link";
import { counted, formatNs, formatNumber, formatValue } from "../../text/format";

const MOST_COUNTERS = 6;

function Counter({ run, counter, span }: { run: RunKey; counter: CounterTrack; span: Span }) {
  const zoom = rootZoom(span.end_ns);
  const { data } = useQuery("counter_tile", { ...run, counter: counter.id, zoom, index: 0 });
  const segments = data ? segmentsIn([{ ...span, zoom, tile: cachedCounterTile(data) }], span) : [];
  const floor = Math.min(counter.min, 0);
  const x = (timeNs: number) => xAt(span, 100, timeNs);
  const y = (value: number) => 100 - (100 * (value - floor)) / (counter.max - floor || 1);
  const outline = segments
    .map(({ start_ns, end_ns, peak }) =>
      peak === null ? "" : `M${x(start_ns)} 100V${y(peak)}H${x(end_ns)}V100z`,
    )
    .join("");
  return (
    <button type="button" class="counter" onClick={() => showSpan(span)}>
      <span>
        <bdi>{counter.name}</bdi>
        <span class="muted">
          {counter.unit === "bytes"
            ? `${formatValue(counter.min, "bytes")} to ${formatValue(counter.max, "bytes")}`
            : `${formatNumber(counter.min)} to ${formatNumber(counter.max)} ${counter.unit}`}
        </span>
      </span>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
        <path d={outline} />
      </svg>
    </button>
  );
}

export function Counters({ selection }: { selection: Selection }) {
  const { data } = useQuery("tracks", selection);
  const counters = data?.counters.filter(({ tid }) => tid === null) ?? [];
  if (!data || counters.length === 0) return null;
  const { run, launch } = selection;
  const more = data.counters.length - Math.min(counters.length, MOST_COUNTERS);
  return (
    <Panel
      id="counters"
      title="Counters"
      subtitle={`over ${formatNs(lengthNs(data.span))}`}
      footer={`Click one for its track on the timeline${more ? `, which has ${counted(more, "other")}` : ""}.`}
    >
      {counters.slice(0, MOST_COUNTERS).map((counter) => (
        <Counter key={counter.id} run={{ run, launch }} counter={counter} span={data.span} />
      ))}
    </Panel>
  );
}
