"""Processes that fill the cache from the far end of a run of many sources, while its opener starts at the near end.

A small capture's ingest is mostly Python, which threads cannot share. Whatever becomes of a helper, the opener reads
all that it does not find in the cache.
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from tb_itt_plugin.ingest.captures import open_capture
from tb_itt_plugin.model.arrays.parallel import share_cores, usable_cores
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.sources import Source
from tb_itt_plugin.store import cache

# The opener reads about so many small ones while a helper starts.
_LEAST_SOURCES = 8
_MOST_HELPERS = 3
_PROGRAM = f"import tb_itt_plugin.cli as cli; cli.tune_process(); import {__name__} as own; own.main()"


@contextmanager
def helped(sources: Sequence[Source]) -> Iterator[None]:
    """For a block that opens the sources in order."""
    # The opener keeps a checkpoint of one that grows.
    waiting = [own for own in reversed(sources) if not (own.growing or cache.has(own))]
    helpers = min(usable_cores() - 1, len(waiting) // _LEAST_SOURCES, _MOST_HELPERS)
    with ExitStack() as stack:
        for number in range(helpers):
            with suppress(OSError), tempfile.TemporaryFile() as share:
                pickle.dump((os.getpid(), helpers, waiting[number::helpers]), share)
                share.seek(0)
                command, nowhere = [sys.executable, "-P", "-c", _PROGRAM], subprocess.DEVNULL
                helper = subprocess.Popen(command, stdin=share, stdout=nowhere, stderr=nowhere)
                stack.enter_context(helper)
                stack.callback(helper.terminate)
        yield


def main() -> None:
    # As an exception, which removes what is half built.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    opener, helpers, sources = pickle.load(sys.stdin.buffer)
    share_cores(helpers + 1)
    for source in sources:
        if cache.has(source) or os.getppid() != opener:
            return
        with suppress(InputError):
            open_capture(source, lambda _: None)
