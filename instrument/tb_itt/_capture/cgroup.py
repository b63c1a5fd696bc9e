"""What Linux's control groups say of this process: its memory's limit, kills for lack of it, and throttling."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from tb_itt._guard import tolerating

_ROOT = Path("/")
# Version 2's, then version 1's.
_LIMIT_FILES = ("memory.max", "memory.limit_in_bytes")
_KILL_FILES = ("memory.events", "memory.oom_control")


class MemoryLimit(NamedTuple):
    size_bytes: int
    group: int  # Equal for the processes of one machine that share it. 0 is the machine's own memory.


def memory_limit(root: Path = _ROOT) -> MemoryLimit | None:
    """The tightest of the machine's, the group's, and those of the groups around it."""
    limits = [MemoryLimit(kib * 1024, 0) for kib in _numbers(root / "proc/meminfo", "MemTotal:")]
    folders = _groups(root)
    for folder in reversed(folders):
        sizes = [size for name in _LIMIT_FILES for size in _numbers(folder / name, "")]
        # A container does not see the groups around it, but version 1 tells their limit.
        sizes += _numbers(folder / "memory.stat", "hierarchical_memory_limit")
        with tolerating(OSError):
            limits += [MemoryLimit(size, folder.stat().st_ino) for size in sizes]
    return min(limits, key=lambda limit: limit.size_bytes, default=None)


def kill_counter(root: Path = _ROOT) -> Path | None:
    """The file in which the kernel counts the processes of this group that it has killed for memory."""
    files = (folder / name for folder in _groups(root)[:1] for name in _KILL_FILES)
    return next((file for file in files if kills(file) is not None), None)


def kills(counter: Path) -> int | None:
    return next(iter(_numbers(counter, "oom_kill")), None)


def throttling_counter(root: Path = _ROOT) -> Path | None:
    """The `cpu.stat` of the group with the tightest CPU quota, or without any, of the nearest that has one."""
    folders = [each for each in _groups(root, "cpu") if _numbers(each / "cpu.stat", "nr_throttled")]
    return min(folders, key=_cpu_quota) / "cpu.stat" if folders else None


def _cpu_quota(folder: Path) -> float:
    limits = _read(folder / "cpu.max").split() or [
        _read(folder / f"cpu.cfs_{name}_us").strip() for name in ("quota", "period")
    ]
    is_limited = len(limits) == 2 and all(limit.isdecimal() and int(limit) for limit in limits)
    return int(limits[0]) / int(limits[1]) if is_limited else math.inf


def _groups(root: Path, controller: str = "memory") -> list[Path]:
    """The folder of this process's group, then those around it as far as they are mounted."""
    memberships = [line.split(":", 2) for line in _read(root / "proc/self/cgroup").splitlines()]
    paths = {name: own[2] for own in memberships if len(own) == 3 for name in own[1].split(",")}
    kind, path = ("cgroup", paths[controller]) if controller in paths else ("cgroup2", paths.get("", ""))
    for line in reversed(_read(root / "proc/self/mountinfo").splitlines()):
        mount, _, filesystem = (part.split() for part in line.partition(" - "))
        if filesystem[:1] != [kind] or (kind == "cgroup" and controller not in filesystem[-1].split(",")):
            continue
        shown, point = map(_unescaped, mount[3:5])
        if Path(path).is_relative_to(shown) and ".." not in Path(path).parts:
            inside = Path(path).relative_to(shown)
            return [root / point.lstrip("/") / each for each in (inside, *inside.parents)]
    return []


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), field)


def _numbers(file: Path, key: str) -> list[int]:
    return [int(number) for number in re.findall(rf"^{key}\s*(\d+)\b", _read(file), re.MULTILINE)]


def _read(file: Path) -> str:
    with tolerating(OSError):
        return file.read_text(errors="replace")
    return ""
