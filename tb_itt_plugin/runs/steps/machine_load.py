"""What the machine did besides the program, and how fast it was, during each step."""

import json
from dataclasses import dataclass

import numpy as np

from tb_itt_plugin.model.arrays.columns import Groups, take
from tb_itt_plugin.model.machine.load import Load, Readings, load_between, unknown_load
from tb_itt_plugin.runs.run import Run, records, typed
from tb_itt_plugin.runs.steps import StepPlaces
from tb_itt_plugin.store.remembering import TABLES

__all__ = ["Load", "load_during"]


@dataclass(frozen=True)
class _Meter:
    """A recorded process, which read the machine. It counted `root` and its descendants as the program."""

    meter: int
    rank: int
    space: str  # The boot, a colon and the container. Equal where an ID means the same process.
    root: int
    ancestors: tuple[int, ...]  # The root's.
    cpu_bits: int  # A bit for each usable CPU, modulo 64.
    start_ns: int
    end_ns: int

    def counts(self, other: "_Meter") -> bool:
        return self.space == other.space and self.root in (other.root, *other.ancestors)

    def runs_beside(self, other: "_Meter") -> bool:
        same_host = self.space.partition(":")[0] == other.space.partition(":")[0]
        return same_host and self.start_ns <= other.end_ns and other.start_ns <= self.end_ns


def load_during(run: Run, steps: StepPlaces) -> Load:
    """One row for each step."""
    meters, load = _meters(run), unknown_load(len(steps["rank"]))
    for meter, readings in meters.items():
        touches = (steps["start_ns"] <= meter.end_ns) & (steps["end_ns"] >= meter.start_ns)
        rows = np.flatnonzero(touches & (steps["rank"] == meter.rank))
        program = [
            (meters[each], bool(each.cpu_bits & meter.cpu_bits)) for each in _program(meter, [*meters])
        ]
        found = load_between(readings, program, steps["start_ns"][rows], steps["end_ns"][rows])
        for key, values in found.items():
            load[key][rows] = values  # type: ignore[literal-required]
    return load


def _program(meter: _Meter, meters: list[_Meter]) -> list[_Meter]:
    """Those that together count each of the launch's processes on its host once."""
    beside = [each for each in meters if each.runs_beside(meter)]
    chosen: list[_Meter] = []
    for each in sorted(beside, key=lambda own: (len(own.ancestors), own != meter)):
        if not any(earlier.counts(each) for earlier in chosen):
            chosen.append(each)
    return chosen


@TABLES
def _meters(run: Run) -> dict[_Meter, Readings]:
    """Those that read the machine more than once."""
    meters, readings, found = run.database.table("meters"), run.database.table("meter_readings"), {}
    for rows in Groups(readings["meter"]).members():
        if len(rows) > 1:
            own = typed(Readings, readings, rows=rows[np.argsort(readings["time_ns"][rows], kind="stable")])
            meter = take(meters, readings["meter"][rows[:1]])
            meter |= {"start_ns": own["time_ns"][:1], "end_ns": own["time_ns"][-1:]}
            meter["ancestors"] = np.array([json.loads(meter["ancestors"][0])])
            found[records(_Meter, meter)[0]] = own
    return found
