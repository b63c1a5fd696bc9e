"""A capture's folder, and its journal: the start, set-up facts, notices and the end."""

import dataclasses
import json
import os
import secrets
import shutil
import threading
import time
import zlib
from collections.abc import Sequence
from pathlib import Path

from tb_itt._capture import cgroup, launches, machine, origin
from tb_itt._capture.options import AUTO, Options
from tb_itt._guard import tolerating

FORMAT = "tb-itt capture"
VERSION = 1
_OP_DETAIL = {1: "every step", AUTO: "automatic"}
# The share of `max_bytes` that the collector leaves for the journal, besides its command lines and note.
RESERVED_BYTES = 6144


def checked_line(entry: object) -> bytes:
    text = json.dumps(entry, separators=(",", ":")).encode()
    return b"%08x %s\n" % (zlib.crc32(text), text)


def storable(name: object) -> str:
    """The name as a C string can hold it."""
    return str(name).encode(errors="backslashreplace").decode().replace("\0", "\\0")


def note_exit(capture: Path, time_ns: int) -> None:
    """For whoever waited for the recorded process to end."""
    with tolerating(OSError), (capture / "journal").open("ab", buffering=0) as file:
        file.write(checked_line({"type": "exit", "time_ns": time_ns}))


def starters_of(capture: Path) -> list[str]:
    """The words of STARTED_VARIABLE as the capture's process found them."""
    with tolerating(OSError, ValueError), (capture / "journal").open("rb") as file:
        return list(json.loads(file.readline().partition(b" ")[2]).get("started_by", ()))
    return []


class Journal:
    def __init__(self, run: Path, options: Options, command: Sequence[str] = ()) -> None:
        """Makes a new capture in the run. `command` is given for another process than this. Raises OSError."""
        captures = run / "plugins" / "itt"
        ranks = self._ranks = launches.rank_and_world()
        launch = launches.launch_id(captures, ranks)
        identity = secrets.token_hex(8)
        rank_part = "" if ranks is None else f"-rank{ranks[0]}"
        self.folder = captures / f"{time.strftime('%Y%m%d-%H%M%S')}-{launch}{rank_part}-{identity[:6]}"
        self.machine = machine.machine_facts()
        self.setup = self.machine | machine.framework_facts()
        self.setup["Op detail"] = _OP_DETAIL.get(options.every, f"one step in {options.every}")
        setup = {"type": "setup", "facts": self.setup, "private": machine.private_facts()}
        start = {
            "type": "start",
            "format": FORMAT,
            "version": VERSION,
            "id": identity,
            "launch": launch,
            "rank": ranks and ranks[0],
            "world_size": ranks and ranks[1],
            "pid": os.getpid(),
            "tid": threading.get_native_id(),
            "process": machine.process_identity(os.getpid()),
            "process_space": machine.process_space(),
            "memory_limit": (limit := cgroup.memory_limit()) and limit._asdict(),
            "options": dataclasses.asdict(options),
            "unix_ns": time.time_ns(),
            "time_ns": time.monotonic_ns(),
        }
        if command:
            start["on_standby"] = True
        commands = checked_line({"type": "command", **origin.command_lines(command, options.max_bytes)})
        self.reserved_bytes = RESERVED_BYTES + len(commands) + len(json.dumps(options.note))
        # Under `tb-itt run`, a process's first capture stands for all of it.
        if launches.RUN_VARIABLE in os.environ and not any(map(Path.exists, launches.own_captures)):
            start |= {"process_start_ns": machine.process_start_ns(), "parent_pid": os.getppid()}
            start["started_by"] = os.environ.get(launches.STARTED_VARIABLE, "").split()
        self.folder.mkdir(parents=True)
        launches.own_captures.append(self.folder)
        try:
            # Renamed into place, so that a viewer never finds it empty.
            draft = self.folder / "journal.new"
            draft.write_bytes(checked_line(start) + checked_line(setup) + commands)
            draft.rename(self.folder / "journal")
        except OSError:
            self.discard()
            raise
        if not (ranks and ranks[0]):
            origin.ask_for_commit(self.folder / "commit")

    def append(self, entry_type: str, **fields: object) -> None:
        # A disk that is full stops the collector too, and that is reported.
        with tolerating(OSError), (self.folder / "journal").open("ab", buffering=0) as file:
            file.write(checked_line({"type": entry_type, **fields}))

    def note_setup(self) -> None:
        if self._ranks is None and (ranks := launches.rank_and_world()):
            self._ranks = ranks
            self.append("rank", rank=ranks[0])
        changed = {
            key: fact for key, fact in machine.framework_facts().items() if self.setup.get(key) != fact
        }
        if changed:
            self.setup |= changed
            self.append("setup", facts=changed)

    def close(self, end_ns: int) -> None:
        # By this a viewer knows a copy that lacks a whole file.
        files = sum(len(names) for _, _, names in os.walk(self.folder))
        self.append("end", time_ns=end_ns, files=files, closed_ns=time.monotonic_ns())

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
