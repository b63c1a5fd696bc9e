"""`tb-itt run --steps N`, from outside. Each process that makes steps ends itself; this ends those around them."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tb_itt._for_viewer import END_SIGNAL, Roll, State, process_identity
from tb_itt_plugin.model.notices import InputError

# How long a process may make no step, once another has made all of its own.
_PATIENCE_S = 10.0
# How long the rest may take to follow, such as torchrun, before each harder signal.
_FOLLOWING_S = 10.0
_SHELLS = ("sh", "ash", "bash", "dash", "ksh", "zsh", "busybox")


@contextmanager
def stopping_after(steps: int | None) -> Iterator["Stopper | None"]:
    if steps is None:
        yield None
        return
    if steps < 1:
        raise InputError(f"--steps must be a whole number of at least 1, and is {steps}.")
    with tempfile.TemporaryDirectory(prefix="tb-itt-", ignore_cleanup_errors=True) as folder:
        yield Stopper(steps, Path(folder))


class Stopper:
    def __init__(self, steps: int, folder: Path) -> None:
        self.steps, self.folder, self._roll = steps, folder, Roll(folder)
        self._first_done_ns: int | None = None
        self._released: float | None = None
        self.family: dict[int, str | None] = {}  # The identity of each process that was left then.
        self._listeners: set[int] = set()
        self._sent: set[tuple[int, int]] = set()

    @property
    def has_stepped(self) -> bool:
        return any(entry.state is State.STEPPING for entry in self._roll.entries())

    @property
    def has_reached(self) -> bool:
        return any(entry.state is State.REACHED for entry in self._roll.entries())

    def poll(self, program: "subprocess.Popen[bytes]") -> None:
        if self._released is None and self._are_all_done():
            self._release(program.pid)
        if self._released is not None:
            self._urge(time.monotonic() - self._released)

    def finish(self, program: "subprocess.Popen[bytes]") -> bool:
        """Waits for what the program left behind. Tells whether its status is that of a signal from here."""
        while self._released is not None and self._living():
            self.poll(program)
            time.sleep(0.02)
        return self.has_signalled(program.pid)

    def has_signalled(self, pid: int) -> bool:
        return any(own == pid for own, _ in self._sent)

    def _are_all_done(self) -> bool:
        entries = self._roll.entries()
        done = {entry.pid for entry in entries if entry.state is State.DONE}
        if not done:
            return False
        self._first_done_ns = self._first_done_ns or time.time_ns()
        self._listeners = {entry.pid for entry in entries} - done
        return not any(
            time.time_ns() - max(entry.changed_ns, self._first_done_ns) < _PATIENCE_S * 1e9
            for entry in entries
            if entry.state is not State.LISTENING and entry.pid not in done and _is_alive(entry.pid)
        )

    def _release(self, root: int) -> None:
        self.family = family_of(root)
        self._released = time.monotonic()
        # Before the release, or a script would go on to its next command. Under torchrun or mpirun, a
        # shell's death would count as a failure, so only the outermost are ended.
        for shell in _shells(root, _children_by_parent()):
            self._send_once(shell, signal.SIGTERM)
        self._urge(0)
        self._roll.release()

    def _urge(self, waited_s: float) -> None:
        for pid in self._living():
            if waited_s > 3 * _FOLLOWING_S:
                self._send_once(pid, signal.SIGKILL)
            elif waited_s > (2 if pid in self._listeners else 1) * _FOLLOWING_S:
                self._send_once(pid, signal.SIGTERM)
            elif pid in self._listeners and END_SIGNAL is not None:
                with suppress(OSError):
                    os.kill(pid, END_SIGNAL)

    def _living(self) -> list[int]:
        return [pid for pid, own in self.family.items() if own == process_identity(pid) and _is_alive(pid)]

    def _send_once(self, pid: int, number: int) -> None:
        if (pid, number) not in self._sent:
            self._sent.add((pid, number))
            with suppress(OSError):
                os.kill(pid, number)


def family_of(root: int) -> dict[int, str | None]:
    """A process and all that descend from it, each with its identity."""
    return {pid: process_identity(pid) for pid in _descent(root, _children_by_parent())}


def _is_alive(pid: int) -> bool:
    if process_identity(os.getpid()) is not None:
        return process_identity(pid) is not None
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def _children_by_parent() -> dict[int, list[int]]:
    """Empty where there is no /proc."""
    children: dict[int, list[int]] = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            parent = (process / "stat").read_bytes().rpartition(b")")[2].split()[1]
            children.setdefault(int(parent), []).append(int(process.name))
    return children


def _descent(pid: int, children: dict[int, list[int]]) -> Iterator[int]:
    yield pid
    for child in children.get(pid, ()):
        yield from _descent(child, children)


def _shells(pid: int, children: dict[int, list[int]]) -> Iterator[int]:
    """The outermost first, so that none reports the end of another."""
    with suppress(OSError):
        if Path(f"/proc/{pid}/exe").readlink().name in _SHELLS:
            yield pid
            for child in children.get(pid, ()):
                yield from _shells(child, children)
