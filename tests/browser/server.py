import json
import re
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

START_LIMIT_S = 180


class TensorBoard:
    """A real TensorBoard on a free port of 127.0.0.1. `url` ends in a slash and includes any path prefix."""

    def __init__(self, logdir: Path, flags, log: Path, environment, python=sys.executable):
        self.logdir, self.log = logdir, log
        # Its fast loader is a child that listens on localhost, and ends with it.
        command = [python, "-m", "tensorboard.main", "--logdir", logdir]
        command += ["--host", "127.0.0.1", "--port", "0", *flags]
        with log.open("w") as output:
            self._process = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
        self.url = self._wait_for(lambda: re.search(r" at (http://127\.0\.0\.1:\d+\S*/) ", log.read_text()))[
            1
        ]
        # Both are found in the background, and a page that asks too early is without them until it reloads.
        writers = {path.parent.relative_to(logdir).as_posix() for path in logdir.rglob("*tfevents*")}
        self._wait_for(lambda: writers <= self._get("scalars/tags").keys())
        self._wait_for(lambda: not self._get("itt/v1/runs")["scanning"])

    def wait_for_run(self, name):
        self._wait_for(lambda: {"name": name} in self._get("itt/v1/runs")["runs"])

    def _get(self, route):
        with urlopen(f"{self.url}data/plugin/{route}") as response:
            return json.load(response)

    def _wait_for(self, find):
        deadline = time.monotonic() + START_LIMIT_S
        while not (found := find()):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"TensorBoard did not start:\n{self.log.read_text()}")
            time.sleep(0.1)
        return found

    def stop(self):
        self._process.kill()
        self._process.wait()
