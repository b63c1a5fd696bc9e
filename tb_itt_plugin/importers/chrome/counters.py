"""Counter events, and torch's memory events."""

import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from tb_itt_plugin.importers.chrome import limits
from tb_itt_plugin.importers.chrome.decoding.events import Event, args_of
from tb_itt_plugin.importers.chrome.losses import Loss, Losses
from tb_itt_plugin.importers.chrome.tracks import number_of
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.recording import Counter, Floats, Ints

# c10::DeviceType
_CPU = 0
_DEVICES = {1: "CUDA", 6: "HIP", 12: "XPU", 13: "MPS", 15: "HPU", 19: "MTIA"}


class _Memory(msgspec.Struct, gc=False):
    change: float = msgspec.field(name="Bytes")
    allocated: float | None = msgspec.field(name="Total Allocated", default=None)
    reserved: float | None = msgspec.field(name="Total Reserved", default=None)
    device_type: int = msgspec.field(name="Device Type", default=_CPU)
    device_id: int = msgspec.field(name="Device Id", default=-1)


_decode_memory = msgspec.json.Decoder(_Memory).decode


@dataclass
class Series:
    times_ns: "array[int]" = field(default_factory=lambda: array("q"))
    values: "array[float]" = field(default_factory=lambda: array("d"))
    holds_changes: bool = False

    def add(self, time_ns: int, value: float) -> None:
        self.times_ns.append(time_ns)
        self.values.append(value)

    def in_order(self) -> tuple[Ints, Floats]:
        times_ns = np.asarray(self.times_ns)
        order = np.argsort(times_ns, kind="stable")
        values = np.asarray(self.values)[order]
        return times_ns[order], np.cumsum(values) if self.holds_changes else values


class Counters:
    def __init__(self, losses: Losses) -> None:
        # For each track, the running total of what it allocated.
        self.allocations: dict[int, Series] = {}
        self._series: dict[tuple[Any, str, str], Series] = {}
        self._losses = losses

    def add_counter(self, event: Event, time_ns: int) -> None:
        name = " ".join(str(part) for part in (event.name, event.id) if part is not None)
        values = args_of(event)
        if not values:
            self._losses.add(Loss.NOT_A_NUMBER)
        for key, value in values.items():
            number = _number(value)
            self._losses.add(Loss.NOT_A_NUMBER, math.isnan(number))
            self._of(event, name if key in ("value", name) else f"{name}: {key}", "").add(time_ns, number)

    def add_memory(self, event: Event, time_ns: int, track: int) -> None:
        try:
            memory = _decode_memory(event.args)
        except msgspec.ValidationError:
            self._losses.add(Loss.NOT_A_NUMBER)
            return
        device = "CPU"
        if memory.device_type != _CPU:
            device = (
                f"{_DEVICES.get(memory.device_type, f'Device type {memory.device_type}')} {memory.device_id}"
            )
        if memory.allocated is None:  # Before torch 1.10.
            changes = self._of(event, f"{device} memory allocated since the trace began", "bytes")
            changes.holds_changes = True
            changes.add(time_ns, memory.change)
        else:
            self._of(event, f"{device} memory allocated", "bytes").add(time_ns, memory.allocated)
        # The CPU's allocator keeps no pool, and writes 0.
        if memory.reserved is not None and memory.device_type != _CPU:
            self._of(event, f"{device} memory reserved", "bytes").add(time_ns, memory.reserved)
        if track not in self.allocations:
            self.allocations[track] = Series(holds_changes=True)
        if memory.change > 0:
            self.allocations[track].add(time_ns, memory.change)

    def finish(self) -> Iterator[Counter]:
        for (pid, name, unit), series in self._series.items():
            times_ns, values = series.in_order()
            if not np.isnan(values).all():
                yield Counter(name, unit, times_ns, values, pid=number_of(pid))

    def _of(self, event: Event, name: str, unit: str) -> Series:
        key = (event.pid, name, unit)
        if key not in self._series:
            if len(self._series) >= limits.MAX_TRACKS:
                raise InputError(
                    f"The trace has more than {limits.MAX_TRACKS:,} counters, the limit. Record fewer."
                )
            self._series[key] = Series()
        return self._series[key]


def _number(value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return number if math.isfinite(number) else math.nan
