import type { HardwareMetric, HardwareRow } from "../../api/types";
import { SOURCES } from "../../components/table/CallsTable";
import { formatValue } from "../../text/format";
import { doubtAbout, figureOf } from "./figures";

/** One figure in full: what it is, what its flag means, and why it may be wrong. */
export function FigureTip({ subject, gauge }: { subject: HardwareRow; gauge: HardwareMetric }) {
  const value = figureOf(subject, gauge.key);
  const doubt = doubtAbout(subject, gauge.key);
  return (
    <div class="figure-tip">
      <strong>
        {gauge.label}: {value === null ? "not measured" : formatValue(value, gauge.unit)}
      </strong>
      <p>{gauge.help}</p>
      {subject.flags.includes(gauge.key) && (
        <p>
          <span class="flagged">Above {formatValue(gauge.threshold, gauge.unit)}.</span> {gauge.advice}
        </p>
      )}
      {doubt && (
        <p>
          <strong>Unreliable.</strong> {doubt}
        </p>
      )}
      <p class="muted">{SOURCES[gauge.source]}</p>
    </div>
  );
}
