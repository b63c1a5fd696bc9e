"""CPU samples and hardware-event samples. Each counts at its end time, on its own thread, as in VTune."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from tb_itt_plugin.importers.vtune.result.clock import Clock
from tb_itt_plugin.importers.vtune.result.database import NONE, TICKS_PER_NS, Database, Link
from tb_itt_plugin.importers.vtune.result.remarks import Remark
from tb_itt_plugin.importers.vtune.result.side_files import UnreadableStore, read_side_table
from tb_itt_plugin.importers.vtune.result.sites import Sites
from tb_itt_plugin.importers.vtune.result.threads import ThreadColumns, Threads
from tb_itt_plugin.model.recording import CPU_NS, Floats, Ids, Ints, Samples

# These tick at the processor's nominal rate while it runs, so VTune takes CPU time from them.
_REFERENCE_CLOCKS = ("CPU_CLK_UNHALTED.REF_TSC", "CPU_CLK_UNHALTED.REF")
_CPU_TIME = 0


@dataclass(frozen=True)
class _EventWeights:
    """One event's weights, made when asked for: with hundreds of events, whole arrays would be nearly all zeros."""

    event_of_sample: Ids
    amounts: Floats
    event: int
    scale: float = 1

    def __getitem__(self, rows: slice) -> Floats:
        return np.where(self.event_of_sample[rows] == self.event, self.amounts[rows] * self.scale, 0)


class SampleReader:
    def __init__(
        self, database: Database, clock: Clock, threads: Threads, remarks: Counter[Remark], faults: list[str]
    ) -> None:
        self.sites = Sites(database)
        # Over the whole result, by event name or CPU_NS. What was not measured is absent.
        self.totals: dict[str, float] = {}
        self._database = database
        self._clock = clock
        self._threads = threads
        self._remarks = remarks
        self._faults = faults
        self._gathered = ThreadColumns()
        self._event_ids = {CPU_NS: _CPU_TIME}
        self._sampled_events: set[str] = set()

    def read_cpu_samples(self) -> None:
        for end, ticks, sample, thread in self._batches("cpu_data", "duration"):
            running = ~self.sites.is_off_cpu(sample)
            event = np.full(int(running.sum()), _CPU_TIME)
            self._add(end[running], ticks[running] / TICKS_PER_NS, sample[running], thread[running], event)

    def read_event_samples(self) -> None:
        type_of_sample = self._database.link("dd_sample", "event_type")
        event_of_type, counting_types = self._event_types()
        # The result names the events that were sampled even where it has lost the samples.
        is_stored = self._database.has_rows("pmu_data") or (self._database.folder / "pmu_data").is_dir()
        if self._sampled_events and not is_stored:
            self._faults.append(
                "Hardware events were sampled, but sqlite-db/pmu_data is not there. Copy that folder too, or the "
                "whole result."
            )
        counted: defaultdict[int, float] = defaultdict(float)
        for end, count, sample, thread in self._batches("pmu_data", "count"):
            event_type = type_of_sample(sample)
            event = event_of_type(event_type)
            self._remarks[Remark.UNKNOWN_EVENTS] += int(((event == NONE) & (count > 0)).sum())
            known = (event != NONE) & (count > 0)
            # Counted rather than sampled: one record for the whole run, which belongs to no task.
            whole_run = known & np.isin(event_type, counting_types)
            for each, amount in zip(event[whole_run].tolist(), count[whole_run].tolist(), strict=True):
                counted[each] += amount
            rows = known & ~whole_run
            self._add(end[rows], count[rows].astype(np.float64), sample[rows], thread[rows], event[rows])
        if self._sampled_events & self.totals.keys():
            # An event that was armed and never fired was measured too.
            self.totals = dict.fromkeys(sorted(self._sampled_events), 0.0) | self.totals
        names = list(self._event_ids)
        self.totals = {names[event]: amount for event, amount in counted.items()} | self.totals

    def give_to_threads(self, nominal_hz: float | None) -> None:
        columns = {name: (event, 1.0) for name, event in self._event_ids.items() if name in self.totals}
        columns = {
            name: column for name, column in columns.items() if name in {CPU_NS, *self._sampled_events}
        }
        reference = next((name for name in _REFERENCE_CLOCKS if name in columns), None)
        if CPU_NS not in columns and reference and nominal_hz:
            columns[CPU_NS] = (self._event_ids[reference], 1e9 / nominal_hz)
            self.totals[CPU_NS] = self.totals[reference] * 1e9 / nominal_hz
        self._remarks[Remark.NO_FREQUENCY] = CPU_NS not in columns and reference is not None
        for rowid, gathered in self._gathered.drain():
            order = np.argsort(gathered[0], kind="stable")
            time_ns, site, event, amounts = (column[order] for column in gathered)
            weights = {
                name: cast(Floats, _EventWeights(event, amounts, *each)) for name, each in columns.items()
            }
            self._threads.track(rowid).samples = Samples(time_ns, site, weights)

    def _add(self, end: Ints, amounts: NDArray[Any], sample: Ints, thread: Ints, event: Ints) -> None:
        timed, helper = self._clock.is_plausible(end) & (amounts >= 0), self._threads.is_helper(thread)
        paused = self._clock.is_paused(end, end)
        self._remarks[Remark.BAD_TIMES] += int((~timed).sum())
        self._remarks[Remark.HELPERS] += int((timed & helper).sum())
        self._remarks[Remark.PAUSED_SAMPLES] += int((timed & ~helper & paused).sum())
        keep = timed & ~helper & ~paused
        site = self.sites.of_samples(sample)
        self._gathered.add(keep, thread, self._clock.ns(end), site, event.astype(np.int32), amounts)
        sums, names = np.bincount(event[keep], amounts[keep]), list(self._event_ids)
        for each in np.unique(event[keep]).tolist():
            self.totals[names[each]] = self.totals.get(names[each], 0) + float(sums[each])

    def _event_types(self) -> tuple[Link, list[int]]:
        """Types that share a name, as on a CPU with two kinds of core, are one event."""
        names = self._database.records("dd_sample_event_name", "value")
        types = self._database.records("dd_sample_event_type", "name", "events_per_sample")
        event_of_type, counting_types = {}, []
        for rowid, (name, events_per_sample) in types.items():
            # From 2020 Update 2 on, the name is a key.
            name = names.get(name, [None])[0] if isinstance(name, int) else name
            if not isinstance(name, str) or name == "Samples":  # What user-mode sampling calls its timer.
                continue
            event_of_type[rowid] = self._event_ids.setdefault(name, len(self._event_ids))
            if events_per_sample == 0:
                counting_types.append(rowid)
            else:
                self._sampled_events.add(name)
        return Link.of(event_of_type), counting_types

    def _batches(self, table: str, amount: str) -> Iterator[tuple[Ints, ...]]:
        """End time, amount, sample and thread."""
        if self._database.has_rows(table):
            for end, amounts, sample, band in self._database.batches(
                table, "end_tsc", amount, "attr", "__bucket_idx"
            ):
                yield end, amounts, sample, self._threads.of_band(band)
            return
        fields = ("end_tsc", amount, "dd_sample", "__bucket_idx.dd_thread")
        try:
            for batch in read_side_table(self._database.folder / table, *fields):
                self._remarks[Remark.UNVERIFIED_LAYOUT] += batch.shape[1] if table != "pmu_data" else 0
                yield tuple(batch)
        except UnreadableStore as fault:
            self._faults.append(f"Samples are missing, because sqlite-db/{table} {fault}.")
