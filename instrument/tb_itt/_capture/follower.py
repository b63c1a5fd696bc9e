"""Starts the viewer's process that reads a capture into the cache as it closes."""

import os
import subprocess
import sys
from pathlib import Path

from tb_itt._capture import cgroup, launches
from tb_itt._guard import tolerating

# A smaller capture is read before that process has started. A larger would keep it for long after the program.
_LEAST_BYTES, _MOST_BYTES = 4 << 20, 128 << 20
_LEAST_SPARE_BYTES = 2**30
# The shell leaves at once, so the follower is no child of the program's.
_DETACHED = ("/bin/sh", "-c", '"$@" &', "sh")


def start_follower(capture: Path, size_bytes: int) -> None:
    """Ranks would each have one, and `tb-itt run` has its own reader."""
    is_alone = launches.RUN_VARIABLE not in os.environ and launches.rank_and_world() is None
    # The executable of a bundled program is the program itself.
    is_python = Path(sys.executable).name.startswith("python")
    is_wanted = is_alone and is_python and _LEAST_BYTES <= size_bytes <= _MOST_BYTES
    if is_wanted and cgroup.spare_memory_bytes() >= _LEAST_SPARE_BYTES:
        command = [*_DETACHED, sys.executable, "-P", "-m", "tb_itt_plugin.ingest.follower", str(capture)]
        quiet = subprocess.DEVNULL
        with tolerating(OSError):
            subprocess.run(command, stdin=quiet, stdout=quiet, stderr=quiet)
