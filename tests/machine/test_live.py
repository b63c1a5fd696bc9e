"""A real program beside a real stranger. Whatever else loads the machine can only add to the strangers' time."""

import subprocess
import sys

import numpy as np
import pytest

from tb_itt_plugin.runs.paths import open_selection
from tb_itt_plugin.runs.steps import StepPlaces, selected_steps
from tb_itt_plugin.runs.steps.machine_load import load_during
from tests.recorder.programs import run_fresh

# It idles beside its children. One is reaped before it can be seen, one after, and one lives on.
PROGRAM = """
import glob, subprocess, tb_itt
def burn(cpu_s, then=""):
    code = f"import time\\nwhile time.process_time() < {cpu_s}: pass\\nprint(flush=True)\\n{then}"
    child = subprocess.Popen([sys.executable, "-S", "-c", code], stdin=-1, stdout=-1)
    child.stdout.readline()
    return child
def await_reading():
    def count():
        heads = [open(path, "rb").read(14)[8:] for path in glob.glob("run/plugins/itt/*/*.load")]
        return sum(int.from_bytes(head, "little") for head in heads)
    before = count()
    while count() == before:
        time.sleep(0.01)
def stranger_s():
    return sum(map(int, open(f"/proc/{os.environ['STRANGER']}/stat").read().split()[13:15])) / 100
with tb_itt.profile("run", sample_hz=0, python_hz=0) as prof:
    await_reading()
    for step in prof.steps(range(1), "train"):
        await_reading()
        before = time.process_time(), stranger_s()
        burn(0.05).wait()
        burn(0.45).wait()
        living = burn(0.4, "input()")
        while stranger_s() < before[1] + 0.5:
            time.sleep(0.05)
        strangers_s = stranger_s() - before[1]
        await_reading()
        await_reading()
        report([0.9 + time.process_time() - before[0], strangers_s])
living.communicate(b"\\n")
"""


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as stranger:
        try:
            result = run_fresh(tmp_path_factory.mktemp("load"), PROGRAM, STRANGER=str(stranger.pid))
        finally:
            stranger.kill()
    selection = open_selection(str(result.run), lambda _: None)
    steps = selected_steps(selection, StepPlaces)
    [elapsed_s] = (steps["end_ns"] - steps["start_ns"]) / 1e9
    return load_during(selection.run, steps), elapsed_s, *result.reported


def test_children_are_the_programs_own_and_a_stranger_is_not(measured):
    load, elapsed_s, own_s, _ = measured
    assert load["own_cores"][0] * elapsed_s == pytest.approx(own_s, abs=0.15)


def test_a_stranger_is_seen(measured):
    load, elapsed_s, _, strangers_s = measured
    if np.isnan(load["other_cores"][0]):
        pytest.skip("This sandbox does not tell the CPUs' time.")
    assert load["other_cores"][0] * elapsed_s > strangers_s - 0.2


def test_the_probe_runs_while_only_a_child_is_busy(measured):
    # Its 48,000 instructions that do nothing cannot take less on any CPU.
    assert measured[0]["probe_s"][0] >= measured[0]["undisturbed_probe_s"][0] > 5e-7
