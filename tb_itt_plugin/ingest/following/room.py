"""Whether the machine has a core and memory to spare beside the recorded program."""

import os
import time
from pathlib import Path

from tb_itt._for_viewer import machine_facts, process_identity, spare_memory_bytes

_WINDOW_S = 0.15
_POLL_S = 0.02
# The recorder's threads, and the kernel's, never leave a core quite free.
_LEAST_FREE_CORES = 0.7
_LEAST_SPARE_BYTES = 2**30


class NoRoomError(Exception):
    pass


class Room:
    def __init__(self, capture: Path, pid: int) -> None:
        self._capture, self._pid, self._process = capture, pid, process_identity(pid)
        self._cpus, facts = os.sched_getaffinity(0), machine_facts()
        # A hardware thread beside a busy one would slow that down, and a quota is shared at any priority.
        logical = int(facts["Logical CPUs"])
        cores = len(self._cpus) * int(facts.get("Physical cores", logical)) / logical
        self._cores = min(cores, float(facts.get("CPU quota", cores)))
        self._looked_s, self._unused_s = time.monotonic(), self._unused_so_far_s()
        self._has_core = False

    def is_alive(self) -> bool:
        return self._process is not None and process_identity(self._pid) == self._process

    def is_recording(self) -> bool:
        return (self._capture / "control").read_bytes()[:1] == b"\1" and self.is_alive()

    def wait(self, least_s: float = 0) -> None:
        """Until a core is free, or nothing is recorded any more. Raises `NoRoomError` if memory is short."""
        until_s = time.monotonic() + least_s
        while not (self._look() and time.monotonic() >= until_s) and self.is_recording():
            time.sleep(_POLL_S if self._has_core else _WINDOW_S)

    def _look(self) -> bool:
        if (elapsed_s := time.monotonic() - self._looked_s) >= _WINDOW_S:
            if spare_memory_bytes() < _LEAST_SPARE_BYTES:
                raise NoRoomError
            before_s, self._unused_s = self._unused_s, self._unused_so_far_s()
            self._looked_s += elapsed_s
            busy_cpus = len(self._cpus) - (self._unused_s - before_s) / elapsed_s
            self._has_core = self._cores - busy_cpus >= _LEAST_FREE_CORES
        return self._has_core

    def _unused_so_far_s(self) -> float:
        """The time in which the CPUs were idle, waited for a disk, or ran this process."""
        names = {f"cpu{cpu}" for cpu in self._cpus}
        lines = map(str.split, Path("/proc/stat").read_text().splitlines())
        ticks = sum(int(line[4]) + int(line[5]) for line in lines if line[0] in names)
        return ticks / os.sysconf("SC_CLK_TCK") + time.process_time()
