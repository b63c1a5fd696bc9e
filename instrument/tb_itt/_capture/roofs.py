"""This machine's roofs for a number of threads: measured once, then cached."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

from tb_itt._guard import tolerating

_LIMIT_S = 20


def _cache_file(machine: object, threads: int) -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    digest = hashlib.sha256(repr((machine, threads)).encode()).hexdigest()[:16]
    return Path(os.environ.get("TB_ITT_CACHE_DIR") or home / "tb-itt") / f"roofs-{digest}.json"


def cached_roofs(machine: object, threads: int) -> dict[str, float] | None:
    with tolerating(OSError, ValueError, TypeError):
        return dict(json.loads(_cache_file(machine, threads).read_bytes()))
    return None


def measure_roofs(machine: object, threads: int, library: Path) -> dict[str, float] | None:
    """In another process, so that training's memory stays as it is."""
    program = Path(__file__).with_name("roof_test.py")
    command = [sys.executable, "-I", "-S", str(program), str(library), str(threads)]
    roofs = None
    with tolerating(OSError, subprocess.SubprocessError):
        answer = subprocess.run(command, capture_output=True, timeout=_LIMIT_S, check=True).stdout
        roofs, path = dict(json.loads(answer)), _cache_file(machine, threads)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(answer)
    return roofs
