"""Runs a program with the recorder in each of its Python processes, and the collector in any other."""

import shutil
import sys
import time
from pathlib import Path
from typing import Any

import tb_itt
from tb_itt import _collector, _launcher, _routes
from tb_itt._backend import Options
from tb_itt._fallback.files import Control, Field
from tb_itt._journal import Journal
from tb_itt_plugin.cli.program import run_program
from tb_itt_plugin.logdir import CAPTURES
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.printable import printable

OWN_COLLECTOR = (_collector.VARIABLE, _collector.JIT_VARIABLE)


def launch_environment(run: Path, flags: dict[str, Any]) -> tuple[dict[str, str], Options]:
    given = {key: value for key, value in flags.items() if value is not None}
    try:
        options = tb_itt.profile(run, **given)._options
    except ValueError as error:
        name, _, complaint = str(error).partition(" ")
        raise InputError(f"--{name.replace('_', '-')} {complaint}.") from error
    return _launcher.environment_for(run, {key: getattr(options, key) for key in given}), options


def run_recorded(program: list[str], environment: dict[str, str], run: Path, options: Options) -> int:
    captures = run.absolute() / CAPTURES
    try:
        captures.mkdir(parents=True, exist_ok=True)
        earlier = set(captures.iterdir())
        native = (
            None if _is_python(program[0]) or _routes.itt_obstacle() else Journal(run.absolute(), options)
        )
        control = native and Control.create(native.folder, options.max_bytes)
    except OSError as error:
        raise InputError(f"{run} cannot be written: {error.strerror}.") from error
    if native and control:
        control[Field.DETAIL] = 1
        environment[_launcher.NATIVE_VARIABLE] = str(native.folder)
    try:
        status = run_program(program, environment)
    finally:
        if native and control:
            control[Field.OPEN] = 0
            native.close(time.monotonic_ns()) if (native.folder / "workers").exists() else native.discard()
    if not set(captures.glob("*")) - earlier:
        text = (
            f"Nothing was recorded in {run}: no process made ITT calls or ran a Python that has tb-itt. "
            "Python's flags -E, -I and -S keep it out."
        )
        print(f"tb-itt: {printable(text)}", file=sys.stderr)
    return status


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
