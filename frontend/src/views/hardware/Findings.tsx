/** The flags in words: the subject's own and, for the one that the view opens with, those of the costliest rows. */

import type { Hardware, HardwareMetric, HardwareRow } from "../../api/types";
import { Name } from "../../components/Name";
import { Panel } from "../../components/Panel";
import { formatValue } from "../../text/format";
import { COSTS, deepestFlags, figureText, gaugesOf, measured } from "./figures";
import { chooseRow } from "./linkState";

const ROWS_NAMED = 3;
const FINDINGS = 5;

/** Each flag with the rows that raise it, in the order of the costliest row. */
function rowsByFlag({ rows, gauges }: Hardware): Map<HardwareMetric, HardwareRow[]> {
  const raised = new Map<HardwareMetric, HardwareRow[]>();
  for (const row of rows) {
    for (const gauge of deepestFlags(row, gauges)) raised.set(gauge, [...(raised.get(gauge) ?? []), row]);
  }
  return raised;
}

function allClear(subject: HardwareRow, gauges: HardwareMetric[]): string {
  if (subject.few_samples) return "Nothing is flagged on so few samples.";
  const judged = measured(gauges, [subject]).some(({ threshold }) => threshold !== null);
  return judged
    ? "Overall, no figure is past its threshold."
    : "None of the measured figures has a threshold.";
}

export function Findings({ hardware, subject }: { hardware: Hardware; subject: HardwareRow }) {
  const gauges = gaugesOf(hardware, subject);
  const own = deepestFlags(subject, gauges);
  const raised =
    subject === (hardware.core_kinds.at(0) ?? hardware.whole ?? hardware.rows[0])
      ? rowsByFlag(hardware)
      : new Map<HardwareMetric, HardwareRow[]>();
  const elsewhere = [...raised.keys()]
    .filter((gauge) => !own.includes(gauge))
    .slice(0, Math.max(FINDINGS - own.length, 0));
  const cost = COSTS[hardware.cost];

  function finding(gauge: HardwareMetric) {
    const rows = raised.get(gauge)?.filter((row) => row !== subject) ?? [];
    return (
      <li key={gauge.key}>
        <strong class={own.includes(gauge) ? "flagged" : undefined}>
          {gauge.label}{" "}
          {own.includes(gauge) ? figureText(subject, gauge) : <span class="muted">in places</span>}
        </strong>
        <p>{gauge.advice}</p>
        <div class="finding-rows">
          {rows.slice(0, ROWS_NAMED).map((row) => (
            <button key={row.id} type="button" onClick={() => chooseRow(row)}>
              <Name named={row} />
              <span class="muted">
                {figureText(row, gauge)} · {formatValue(cost.of(row), cost.unit)}
              </span>
            </button>
          ))}
          {rows.length > ROWS_NAMED && <span class="muted">and {rows.length - ROWS_NAMED} more</span>}
        </div>
      </li>
    );
  }

  return (
    <Panel
      id="limits"
      title="What limits it"
      class="hardware-findings"
      footer={
        subject.doubts.length > 0 &&
        subject.doubts.map(({ text }) => (
          <p key={text}>
            <strong>≈ Unreliable.</strong> {text}
          </p>
        ))
      }
    >
      <ul>
        {own.length === 0 && <li class="muted">{allClear(subject, gauges)}</li>}
        {[...own, ...elsewhere].map(finding)}
      </ul>
    </Panel>
  );
}
