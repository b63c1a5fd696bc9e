"""Measures Python in a fresh process. A child's peak memory starts from its parent's, so keep the parent small."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_CALL = """
import importlib, json, sys
module, name, arguments = json.loads(sys.argv[1])
print(json.dumps(getattr(importlib.import_module(module), name)(*arguments)))
"""


@dataclass(frozen=True)
class Finished:
    wall_s: float
    cpu_s: float
    # Of the largest process, where the child had children.
    peak_bytes: int
    output: str

    @property
    def answer(self) -> Any:
        return json.loads(self.output.splitlines()[-1])


def python(*arguments: object, **environment: str | Path) -> Finished:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start_s = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            env={**os.environ, **environment},
            stdout=output,
            stderr=errors,
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall_s = time.perf_counter() - start_s
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode:
            sys.exit(f"A measured process failed:\n{errors.read()}")
        return Finished(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, output.read())


def call(function: str | Callable[..., object], *arguments: object, **environment: str | Path) -> Finished:
    """Takes "module:function" for one whose module the parent must not import."""
    name = function if isinstance(function, str) else f"{function.__module__}:{function.__name__}"
    return python("-c", _CALL, json.dumps([*name.split(":"), arguments], default=str), **environment)


def tb_itt(*arguments: object, cache: Path) -> Finished:
    program = "import sys; from tb_itt_plugin.cli import program; sys.exit(program())"
    return python("-c", program, *arguments, TB_ITT_CACHE_DIR=cache)
