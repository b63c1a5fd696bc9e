"""Runs the user's program in the foreground, with its streams, signals and exit status passed through."""

import os
import signal
import subprocess
from contextlib import suppress

from tb_itt_plugin.model.notices import InputError

# Schedulers announce the end of a job's time with the last ones. Windows has only the first two.
_FORWARDED = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
    if hasattr(signal, name)
]


def run_program(command: list[str], environment: dict[str, str]) -> int:
    """The exit status as a shell gives it: 128 plus the signal, if one ended the program."""
    try:
        child = subprocess.Popen(command, env=environment)
    except OSError as error:
        raise InputError(f"{command[0]} cannot be started: {error.strerror}.") from error

    def forward(number: int, frame: object) -> None:
        # A terminal sends Ctrl-C to the program too, and a second one would cut its clean-up short.
        if number != signal.SIGINT or not _in_foreground():
            child.send_signal(number)

    earlier = {number: signal.signal(number, forward) for number in _FORWARDED}
    try:
        status = child.wait()
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    return status if status >= 0 else 128 - status


def _in_foreground() -> bool:
    if os.name == "nt":
        return True
    for stream in range(3):
        with suppress(OSError):
            return os.tcgetpgrp(stream) == os.getpgrp()
    return False
