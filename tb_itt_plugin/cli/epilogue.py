"""Has the summary printed when `tb-itt run` ends.

Another process does it, so that nothing which befalls it touches the program's exit status. That starts beside the
program, and so has its libraries and the last launch at hand by the time that it is needed.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tb_itt_plugin.logdir import CAPTURES

_HELPER = """
import sys
from tb_itt_plugin.model.own_process import tune_process
tune_process()
from tb_itt_plugin.cli.last_launch import main
main(*sys.argv[1:])
"""
_SHOW_CURSOR = "\x1b[?25h"  # A progress bar hides it.
_ENDING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")


@contextmanager
def summary_afterwards(run: Path, typed: Path) -> Iterator[None]:
    """Of the captures that the block adds to the run. `typed` is the run as the user wrote it."""
    earlier = set(_captures(run))
    try:
        helper = subprocess.Popen(
            [sys.executable, "-P", "-c", _HELPER, run, typed],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            # Out of reach of the Ctrl-C that ends the program.
            start_new_session=True,
        )
    except OSError as error:
        print(f"tb-itt: There will be no summary: {error.strerror}.", file=sys.stderr)
        yield
        return
    try:
        yield
        if made := sorted(set(_captures(run)) - earlier):
            with _on_signals(helper.kill), suppress(OSError):
                helper.communicate(json.dumps(made).encode())
                if helper.returncode < 0 and sys.stderr.isatty():
                    print(_SHOW_CURSOR, file=sys.stderr)
    finally:
        helper.kill()
        helper.communicate() if helper.stdin and not helper.stdin.closed else helper.wait()


def _captures(run: Path) -> list[str]:
    with suppress(OSError):
        return os.listdir(run / CAPTURES)  # noqa: PTH208
    return []


@contextmanager
def _on_signals(action: Callable[[], object]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in _ENDING if hasattr(signal, name) and is_main]
    earlier = {number: signal.signal(number, lambda *_: action()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
