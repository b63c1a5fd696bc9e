"""Runs a program with the recorder in each of its Python processes, and the collector in any other."""

import os
import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from tb_itt import _for_viewer as recorder
from tb_itt_plugin.collect.memory_kills import MemoryKills
from tb_itt_plugin.collect.program import run_program
from tb_itt_plugin.collect.stopping import Stopper
from tb_itt_plugin.logdir import CAPTURES
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.text.printable import printable


class Plan(NamedTuple):
    """What is to be recorded, and where."""

    run: Path
    options: recorder.Options
    environment: dict[str, str]
    stopper: Stopper | None


def plan_launch(
    output: Path, flags: dict[str, Any], program: Sequence[str] = (), stopper: Stopper | None = None
) -> Plan:
    """`flags` holds the options of `tb_itt.profile`, with None for those that were not given."""
    given, run = (
        {key: value for key, value in flags.items() if value is not None},
        recorder.run_folder(output),
    )
    if obstacle := recorder.folder_obstacle(run):
        raise InputError(obstacle)
    try:
        options = recorder.checked_options(**given)
    except ValueError as error:
        name, _, complaint = str(error).partition(" ")
        raise InputError(f"--{name.replace('_', '-')} {complaint}.") from error
    given = {key: getattr(options, key) for key in given}
    limit = (stopper.steps, stopper.folder) if stopper else None
    return Plan(run, options, recorder.environment_for(run, given, program, limit), stopper)


def run_recorded(program: list[str], plan: Plan) -> int:
    captures, environment = plan.run / CAPTURES, plan.environment
    kills = MemoryKills()
    with kills.watching(), ExitStack() as stack:
        try:
            captures.mkdir(parents=True, exist_ok=True)
            earlier = set(captures.iterdir())
            if not (_is_python(program[0]) or recorder.collector_obstacle()):
                environment = environment | stack.enter_context(
                    recorder.native_capture(plan.run, plan.options, program)
                )
        except OSError as error:
            raise InputError(f"{plan.run} cannot be written: {error.strerror}.") from error
        status = run_program(program, environment, plan.stopper)
        exit_ns = time.monotonic_ns()
    made = set(captures.glob("*")) - earlier
    kills.tell(status, made)
    if not made:
        text = (
            f"Nothing was recorded in {plan.run}: no process made ITT calls or ran Python 3.10 or later. "
            "Python's flags -E, -I and -S keep the recorder out."
        )
        print(f"tb-itt: {printable(text)}", file=sys.stderr)
    _note_exit(made, exit_ns)
    # The program's status stands, and the viewer names what is left.
    with suppress(KeyboardInterrupt):
        for capture in sorted(made):
            _name_sampled_code(capture)
    return status


def _note_exit(captures: set[Path], exit_ns: int) -> None:
    """Python takes a while to end after the recorder has closed. Only our own child's end is known."""
    from tb_itt_plugin.importers.capture.journal import read_journal

    with suppress(OSError):
        starts = {capture: start for capture in captures if (start := read_journal(capture).start)}
        here = {
            own: start for own, start in starts.items() if start.process_space == recorder.process_space()
        }
        for capture, start in here.items():
            is_only = sum(other.pid == start.pid for other in here.values()) == 1
            if start.parent_pid == os.getpid() and is_only:
                recorder.note_exit(capture, exit_ns)


def _name_sampled_code(capture: Path) -> None:
    """The program's Python may lack the libraries for that. If it fails, the viewer does it, or says that it cannot."""
    if not any(capture.glob("*.samples")):
        return
    from tb_itt_plugin.importers.capture.journal import read_journal
    from tb_itt_plugin.symbols.sites import write_sites

    with suppress(OSError, ValueError):
        start = read_journal(capture).start
        # Others may record into the same run, on this machine or another.
        is_here = start and start.process_space == recorder.process_space()
        if start and is_here and recorder.process_identity(start.pid) != start.process:
            write_sites(capture, start.options.max_bytes)


def _is_python(command: str) -> bool:
    """Another program may use ITT without Python, and so needs a capture made for it."""
    path = Path(shutil.which(command) or command)
    if path.name.startswith("python"):
        return True
    try:
        with path.open("rb") as file:
            first_line = file.readline(256)
    except OSError:
        return False
    return first_line.startswith(b"#!") and b"python" in first_line
