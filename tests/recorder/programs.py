"""Runs test programs in processes of their own, and reads what they recorded.

Importing torch takes seconds, so one process does it and forks for each program that is not about start-up.
"""

import atexit
import json
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import tb_itt_plugin
from tb_itt_plugin import importers, logdir

# These depend on the machine, and on how busy it is.
MACHINE_NOTICES = {"no-pmu", "stacks-torn", "stacks-thinned"}
IN_TIME = "tb_itt, torch"
_OURS = re.compile("ITT(?!_CACHE)|JIT_PROFILER")
_FORKER = """
import atexit, gc, os, runpy, sys
gc.disable()
import {imports}, torch._dynamo
gc.freeze()  # Or each child would copy and search all of torch's objects.
gc.enable()
# The child leaves the loop, which would be taken for one of the program's.
while (line := sys.stdin.readline()) and (pid := os.fork()):
    print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
if line:
    folder, os.environ["TB_ITT_CACHE_DIR"], ending = line.rstrip().split("\\0")
    os.chdir(folder)
    sys.modules["multiprocessing.process"].ORIGINAL_DIR = folder  # A spawned child looks for the program there.
    for fd, name in (1, "stdout"), (2, "stderr"):
        os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), fd)
    if ending == "usual":
        gc.set_threshold(100_000)  # As in a fresh program, which may import a framework too.
        atexit.register(gc.freeze)
    runpy.run_path("program.py", run_name="__main__")
    if ending == "usual":
        sys.exit()
    sys.stdout.flush()
os._exit(0)
"""
_START = """
import atexit, gc, json, os, signal, sys, threading, time
if "torch" not in sys.modules:
    gc.set_threshold(100_000)  # Collecting garbage is a quarter of the time that importing it takes.
    atexit.register(lambda: "torch" in sys.modules and gc.freeze())  # Taking it apart is another second.
def report(value):
    print(json.dumps(value), flush=True)
"""
_TORCH = """
import tb_itt, torch
from torch import nn
torch.manual_seed(0)
torch.set_num_threads(1)
def cnn():
    block = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Dropout(0.1))
    return nn.Sequential(block, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 4))
def train(model, optimizer, batch):
    optimizer.zero_grad()
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    return loss.item()
images = [torch.randn(4, 3, 16, 16) for _ in range(4)]
one = torch.ones(1)
"""


def environment(**variables):
    return {name: value for name, value in os.environ.items() if not _OURS.search(name)} | variables


def sources_of(run):
    return logdir.find_sources(run, importers.recognise)


def recording_of(run):
    [source] = sources_of(run)
    recording = importers.read(source, lambda fraction: None)
    recording.notices = [notice for notice in recording.notices if notice.code not in MACHINE_NOTICES]
    return recording


@dataclass
class Result:
    """A program that has ended. It records into "run"."""

    folder: Path
    stdout: str
    stderr: str

    @property
    def run(self):
        return self.folder / "run"

    @property
    def reported(self):
        return json.loads(self.stdout.splitlines()[-1])

    @property
    def warnings(self):
        return [line for line in self.stderr.splitlines() if line.startswith("tb-itt:")]

    @cached_property
    def recording(self):
        return recording_of(self.run)

    @property
    def codes(self):
        return {notice.code for notice in self.recording.notices}

    @cached_property
    def loaded(self):
        return tb_itt_plugin.load(self.run)

    @cached_property
    def slices(self):
        return self.loaded.slices().eval("end_ns = start_ns + duration_ns")

    @cached_property
    def steps(self):
        return self.loaded.steps()

    def top(self, by=None):
        return self.loaded.top(by).drop_duplicates("name").set_index("name")

    def named(self, name):
        return self.slices[self.slices.name == name]

    def count(self, name):
        return len(self.named(name))


def write_program(folder, *parts):
    (folder / "program.py").write_text("".join(map(textwrap.dedent, (_START, *parts))))
    return [sys.executable, "program.py"]


def run_fresh(folder, program, status=0, **variables):
    command = write_program(folder, program)
    done = subprocess.run(command, cwd=folder, env=environment(**variables), capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return Result(folder, done.stdout, done.stderr)


@cache
def forker_with(imports):
    """It has imported these, in this order, and serves until the tests end."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-c", _FORKER.format(imports=imports)]
    process = subprocess.Popen(command, env=environment(), text=True, **pipes)
    atexit.register(process.communicate)
    return process


def run_forked(forker, folder, program, status=0):
    """The program finds a few small models ready, and ends without Python's clean-up."""
    write_program(folder, _TORCH, program)
    return _fork(forker, folder, "abrupt", status)


def run_warm(folder, program, *, late=False):
    """As `run_fresh`, but tb_itt and then torch are imported already, or if `late` only torch."""
    write_program(folder, program)
    return _fork(forker_with("torch" if late else IN_TIME), folder, "usual", 0)


def _fork(forker, folder, ending, status):
    print(folder, os.environ.get("TB_ITT_CACHE_DIR", ""), ending, sep="\0", file=forker.stdin, flush=True)
    try:
        found_status = int(forker.stdout.readline())
    except BaseException:
        # After a timeout, its next answer would be taken for another program's.
        forker.kill()
        forker_with.cache_clear()
        raise
    result = Result(folder, (folder / "stdout").read_text(), (folder / "stderr").read_text())
    assert found_status == status, result.stderr
    return result
