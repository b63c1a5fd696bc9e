import re
import subprocess
import sys
import time
from pathlib import Path

START_LIMIT_S = 180


class TensorBoard:
    """A real TensorBoard on a free port of 127.0.0.1. `url` ends in a slash and includes any path prefix."""

    def __init__(self, logdir: Path, flags, log: Path, environment):
        self.logdir = logdir
        # The fast loader is another server, whose address cannot be chosen.
        command = [sys.executable, "-m", "tensorboard.main", "--logdir", logdir, "--load_fast=false"]
        command += ["--host", "127.0.0.1", "--port", "0", *flags]
        with log.open("w") as output:
            self._process = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
        deadline = time.monotonic() + START_LIMIT_S
        while not (found := re.search(r" at (http://127\.0\.0\.1:\d+\S*/) ", log.read_text())):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"TensorBoard did not start:\n{log.read_text()}")
            time.sleep(0.1)
        self.url = found[1]

    def stop(self):
        self._process.kill()
        self._process.wait()
