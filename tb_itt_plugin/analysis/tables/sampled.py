"""CPU time, kinds of instruction and hardware events for tables' rows, from samples."""

import math

from tb_itt_plugin.analysis.tables.rows import Row, Table
from tb_itt_plugin.model.metrics.catalogue import OPERATION_KEYS, WIDTH_KEYS
from tb_itt_plugin.model.metrics.events import metrics_from_events
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.recording import CPU_NS
from tb_itt_plugin.model.text.quantities import counted
from tb_itt_plugin.runs.calls.samples import SampleTotals, sample_totals
from tb_itt_plugin.runs.selection import Selection

_WIDTHS = dict(zip(("scalar", "128", "256", "512", "amx"), WIDTH_KEYS, strict=True))
# With fewer, a share of one half has a standard error of more than eleven points.
_LEAST_SAMPLES = 20
# What was not decoded is other code than the rest, and could move any share by as many points as it has.
_LEAST_DECODED_PCT = 90


class SampleMetrics:
    """Fills rows. From our own sampler, whose rate is known, it withholds what rests on too few samples."""

    def __init__(self, selection: Selection) -> None:
        self.whole = sample_totals(selection)
        infos = selection.run.shown.infos
        self._events = dict.fromkeys((event for info in infos for event in info.sampled_events), 0.0)
        self._interval_s = None
        if any(info.sample_period_ns for info in infos) and self.whole.samples.get(CPU_NS):
            self._interval_s = self.whole.weights[CPU_NS] / self.whole.samples[CPU_NS] / 1e9

    def fill(
        self, row: Row, totals: SampleTotals | None, wall_s: float | None = None, most_cores: float = math.inf
    ) -> None:
        """`wall_s` is the time in which the row could have been sampled, on `most_cores` at the most."""
        if self._interval_s is None:
            if totals:
                _fill(row, totals, wall_s, {})
            return
        count = totals.samples.get(CPU_NS, 0) if totals else 0
        if totals and count >= _LEAST_SAMPLES:
            _fill(row, totals, wall_s, self._events)
            row.metrics |= _instruction_shares(totals, self._interval_s)
            # By chance a row can draw more samples than the machine had time for.
            if wall_s and row.cpu_s and row.cpu_s > wall_s * most_cores:
                set_cpu_time(row, wall_s * most_cores, wall_s)
                row.metrics["cores_used"] = float(most_cores)
            return
        cpu_s = totals.weights.get(CPU_NS, 0) / 1e9 if totals else 0
        # Few samples in a long time are a measurement too: the cores were idle.
        if wall_s and wall_s >= _LEAST_SAMPLES * self._interval_s:
            set_cpu_time(row, cpu_s, wall_s)
            row.metrics["useful_cores"] = totals.useful_ns / 1e9 / wall_s if totals else 0.0
        elif row.total_s is None and count:
            row.cpu_s = cpu_s
        if count or row.cpu_s is not None:
            row.metrics["samples"] = count


def set_cpu_time(row: Row, cpu_s: float, wall_s: float) -> None:
    row.cpu_s, row.metrics["cores_used"] = cpu_s, cpu_s / wall_s
    if isinstance(spin_pct := row.metrics.get("spin_pct"), float):
        row.metrics["useful_cores"] = cpu_s / wall_s * (1 - spin_pct / 100)


def undecoded_notices(table: Table) -> list[Notice]:
    lacking = sum("decoded_pct" in row.metrics for row in table.rows)
    places = ["the selection as a whole"] * ("decoded_pct" in table.summary)
    places += [counted(lacking, "row")] * (lacking > 0)
    text = (
        f"Vector widths are unknown for {' and '.join(places)}, since under {_LEAST_DECODED_PCT}% of the sampled "
        "instructions could be decoded. The rest lie in generated code that was not kept, or in libraries that are "
        "not here. The table of functions shows which."
    )
    return [Notice("widths-unknown", text, "info")] if places else []


def _fill(row: Row, totals: SampleTotals, wall_s: float | None, unseen_events: dict[str, float]) -> None:
    row.metrics["samples"] = totals.samples.get(CPU_NS) or max(totals.samples.values())
    counts = unseen_events | totals.weights
    if cpu_ns := counts.pop(CPU_NS, None):
        row.cpu_s = cpu_ns / 1e9
        row.metrics["spin_pct"] = 100 * totals.spin_ns / cpu_ns
        if wall_s:
            set_cpu_time(row, row.cpu_s, wall_s)
    row.metrics |= metrics_from_events(counts)


def _instruction_shares(totals: SampleTotals, interval_s: float) -> dict[str, float]:
    if not (totals.kernel_ns or totals.decoded_ns or totals.undecoded_ns):
        return {}
    shares = {"kernel_pct": 100 * totals.kernel_ns / totals.weights[CPU_NS]}
    decoded_ns = sum(totals.decoded_ns.values())
    if decoded_ns + totals.undecoded_ns < _LEAST_SAMPLES * interval_s * 1e9:
        return shares
    if (decoded_pct := 100 * decoded_ns / (decoded_ns + totals.undecoded_ns)) < _LEAST_DECODED_PCT:
        return shares | {"decoded_pct": decoded_pct}
    shares |= dict.fromkeys((*WIDTH_KEYS, *OPERATION_KEYS), 0.0)
    for (width, operation), time_ns in totals.decoded_ns.items():
        for key in (_WIDTHS.get(width), f"{'scalar' if width == 'scalar' else 'vector'}_{operation}_pct"):
            if key in shares:
                shares[key] += 100 * time_ns / decoded_ns
    return shares
