"""Reads a capture into the cache as soon as it is closed. The recorder starts this, and nothing depends on how it ends.

It loads its libraries while the sampled code is named, and reads while the program's Python ends.
"""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from tb_itt_plugin.model.own_process import tune_process

_MOST_S = 3
_POLL_S = 0.005
# A process has this thread for as long as it has a profile open.
_RECORDERS_THREAD = "tb-itt machine\n"


def follow(capture: Path) -> None:
    from tb_itt_plugin import importers
    from tb_itt_plugin.importers.capture import reader  # noqa: F401  # While there is nothing else to do.
    from tb_itt_plugin.importers.capture.journal import read_journal
    from tb_itt_plugin.ingest.captures import build_capture
    from tb_itt_plugin.store import cache

    while (journal := read_journal(capture)).end_ns is None:
        time.sleep(_POLL_S)
    if not (journal.start and (source := importers.recognise(capture))) or cache.has(source):
        return
    pid = journal.start.pid
    with cache.announced(source) as renew:

        def go_on(fraction: float) -> None:
            # Even at idle priority it could slow the next profile down, on the other thread of a core.
            if is_recording(pid):
                sys.exit()
            renew()

        build_capture(source, go_on)


def is_recording(pid: int) -> bool:
    with suppress(OSError):
        return any(name.read_text() == _RECORDERS_THREAD for name in Path(f"/proc/{pid}/task").glob("*/comm"))
    return False


def _give_way() -> None:
    """To whatever else wants a CPU, and as the first to be killed if memory runs out."""
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        Path("/proc/self/oom_score_adj").write_text("1000")
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
        # As an exception, which removes what is half built.
        signal.signal(number, signal.default_int_handler)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.alarm(_MOST_S)


if __name__ == "__main__":
    _give_way()
    tune_process()
    follow(Path(sys.argv[1]))
