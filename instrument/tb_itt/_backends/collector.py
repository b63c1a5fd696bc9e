"""Records into a capture through our own collector."""

import functools
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from tb_itt._backends import library
from tb_itt._backends.backend import ModuleCalls, Usage
from tb_itt._backends.builtins import Builtins, builtins
from tb_itt._backends.capture import CaptureBackend, Digests
from tb_itt._backends.sampling import start_sampling
from tb_itt._backends.tasks import Batch, Task
from tb_itt._capture import roofs
from tb_itt._capture.cgroup import throttling_counter
from tb_itt._capture.control import Problem
from tb_itt._capture.journal import Journal, storable
from tb_itt._capture.launches import RUN_VARIABLE, launcher_pid
from tb_itt._capture.options import AUTO, Options
from tb_itt._guard import tolerating

_SYMBOLS_LIMIT_S = 120


@functools.lru_cache(maxsize=4096)
def _text(name: str) -> library.Text:
    text: library.Text = library.load().tbitt_text(_bytes(name))
    if not text:
        raise MemoryError
    return text


def _bytes(name: str) -> bytes:
    return storable(name).encode()


class CollectorBackend(CaptureBackend):
    def __init__(self, journal: Journal | None, capture: Path, options: Options) -> None:
        super().__init__(journal, capture, options)
        self._library = library.load()
        self._status = library.Status()
        self._problems = self._roof_threads = 0
        self._library.tbitt_set_sparing(options.every == AUTO)
        if journal:
            error = self._library.tbitt_open(bytes(capture), options.max_bytes - journal.reserved_bytes)
        else:
            error = self._library.tbitt_join(bytes(capture))
        if error:
            raise OSError(error, os.strerror(error))
        if journal:
            self._note_unwatched("no-memory", "Memory", self._library.tbitt_watch_memory())
            error = self._library.tbitt_watch_machine(launcher_pid(), os.fsencode(throttling_counter() or ""))
            self._note_unwatched("no-machine-load", "The machine's load", error)
            sampling = start_sampling(options)
            journal.append("sampling", period_ns=sampling.period_ns, events=sampling.events)
            for notice in sampling.notices:
                self.notice(*notice)

    def _note_unwatched(self, code: str, what: str, error: int) -> None:
        if error:
            reason = f"a thread could not be started ({os.strerror(error)}). Raise the limit on threads."
            self.notice(code, f"{what} is not recorded, because {reason}")

    def begin(self, task: Task) -> None:
        self._library.tbitt_begin(_text(task.domain), _text(task.name))

    def end(self, task: Task, later: Sequence[Task]) -> None:
        if later:
            self._library.tbitt_pass_over(sum(other.domain == task.domain for other in later))
        self._library.tbitt_end(_text(task.domain))

    def module_calls(self) -> ModuleCalls:
        return ModuleCalls(lambda name: _text(name).value, builtins().begin_module, builtins().end_module)

    def open_tasks(self) -> int:
        """Of this thread, recorded or not, which shows whether a library's ITT calls arrive."""
        return int(self._library.tbitt_open_tasks())

    def is_inside_op(self) -> bool:
        return bool(self._library.tbitt_is_inside_op())

    def hold(self) -> None:
        self._library.tbitt_hold()

    def write_until(self, time_ns: int) -> None:
        self._library.tbitt_write_until(time_ns)

    def release(self) -> None:
        self._library.tbitt_release()

    def position(self) -> int:
        return int(self._library.tbitt_position())

    def take_digests(self) -> Digests:
        sequences = library.Sequences()
        self._library.tbitt_take_sequences(sequences)
        return Digests(sequences.all, sequences.backward)

    def name_thread(self, name: str) -> None:
        self._library.tbitt_suggest_thread_name(_bytes(name))

    def note_python_thread(self, thread: threading.Thread) -> None:
        self._library.tbitt_name_python_thread(thread.native_id or 0, _bytes(thread.name))
        self._library.tbitt_look_for_threads()

    def sample_worker(self) -> None:
        start_sampling(self._options)

    def read_clocks(self) -> object:
        clocks = library.Clocks()
        self._library.tbitt_read_clocks(clocks)
        return clocks

    def stop_clocks(self, step: Batch, outer: Batch | None) -> None:
        self._library.tbitt_stop_clocks(step.clocks, outer and outer.clocks)

    def keep_clocks(self, step: Batch) -> None:
        self._library.tbitt_keep_clocks(step.clocks, step.has_ops)

    def prepare_light_steps(self, phase: str) -> tuple[Builtins, library.LightRun]:
        names = _text(f"{phase}_data_wait"), _text(f"{phase}_step")
        return builtins(), self._library.tbitt_prepare_light_steps(*names).contents

    def relabel_step(self, step: Task, wait_name: str) -> None:
        self._library.tbitt_relabel(_bytes(step.domain), _bytes(step.name), _bytes(wait_name))

    def locate_step(self) -> object:
        located = library.StepRecords()
        self._library.tbitt_locate_step(located)
        return located

    def revise_step(self, located: object, step: Task, wait_name: str) -> None:
        self._library.tbitt_revise_step(located, _bytes(step.domain), _bytes(step.name), _bytes(wait_name))

    def retract(self, epoch: Task) -> None:
        self._library.tbitt_retract(_bytes(epoch.domain))

    def share_detail(self, on: bool) -> None:
        self._library.tbitt_set_detail(on)

    def usage(self) -> Usage:
        status = self._status
        self._library.tbitt_status(status)
        if status.problems != self._problems:
            self._problems = status.problems
            self._tell_of(Problem(status.problems), status.error)
        return Usage(status.disk_bytes, status.written_bytes, status.gaps)

    def reading(self, key: str, value: float) -> None:
        self._library.tbitt_reading(key.encode(), value)

    def span(self, domain: str, name: str, track: str, start_ns: int, end_ns: int) -> None:
        self._library.tbitt_span(_bytes(domain), _bytes(name), _bytes(track), start_ns, end_ns)

    def note_setup(self) -> None:
        super().note_setup()
        self._note_roofs(may_measure=False)

    def _note_roofs(self, may_measure: bool) -> None:
        """Only shapes put an op under them."""
        journal = self._journal
        if not (journal and (self.capture / "descriptions").exists()):
            return
        threads = min(int(journal.setup["Intra-op threads"]), len(os.sched_getaffinity(0)))
        found = threads != self._roof_threads and (
            roofs.cached_roofs(journal.machine, threads)
            or (may_measure and roofs.measure_roofs(journal.machine, threads, library.LIBRARY))
        )
        if found:
            self._roof_threads = threads
            journal.append("roofs", roofs=found)

    def _reserve(self, size: int) -> bool:
        return bool(self._library.tbitt_reserve(size))

    def _close_streams(self, keep: bool) -> None:
        self.usage()
        self._library.tbitt_close()
        if self._journal and keep:
            self._journal.note_setup()
            self._note_roofs(may_measure=True)
            self._name_sampled_code()

    def _name_sampled_code(self) -> None:
        """That needs libraries, so another process does it: `tb-itt run`, or one of our own. Else the viewer does."""
        if RUN_VARIABLE not in os.environ and any(self.capture.glob("*.samples")):
            command = [sys.executable, "-P", "-m", "tb_itt_plugin.symbols"]
            command += [str(self.capture), str(self._options.max_bytes)]
            with tolerating(OSError, subprocess.SubprocessError):
                subprocess.run(
                    command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SYMBOLS_LIMIT_S
                )
