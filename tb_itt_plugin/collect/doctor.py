"""What this machine can record, found by recording one small step in a new process."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tb_itt._for_viewer import collector_obstacle
from tb_itt_plugin import importers
from tb_itt_plugin.collect import vtune
from tb_itt_plugin.logdir import find_sources
from tb_itt_plugin.model.recording import Recording

_TASKS, _OPS, _PRIMITIVES = "Epochs, steps and scopes", "PyTorch ops and modules", "oneDNN primitives"
_SAMPLES, _COUNTERS = "CPU samples", "Hardware counters"
_WITHOUT_COLLECTOR = "Without any collector, torch's profiler records epochs, steps, modules and ops."
_TRIAL_S = 300


class Finding(NamedTuple):
    subject: str
    works: bool
    text: str  # Where it does not work, the cause and the remedy.


def findings() -> list[Finding]:
    return [*_recording_findings(), _vtune_finding()]


def _recording_findings() -> Iterator[Finding]:
    obstacle = collector_obstacle()
    trial = f"{obstacle} {_WITHOUT_COLLECTOR}" if obstacle else _record_trial()
    if isinstance(trial, str):
        yield Finding(_TASKS, False, trial)
        yield from (
            Finding(subject, False, "For the same reason.") for subject in (_OPS, _PRIMITIVES, _SAMPLES)
        )
    else:
        yield Finding(_TASKS, True, "Recorded by tb-itt's own ITT collector.")
        yield _ops_finding(trial)
        yield _primitives_finding(trial)
        yield from _sampling_findings(trial)


def _record_trial() -> Recording | str:
    """The recording, or why there is none."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-P", "-m", "tb_itt_plugin.collect.trial", folder]
        try:
            done = subprocess.run(command, capture_output=True, errors="replace", timeout=_TRIAL_S)
        except subprocess.TimeoutExpired:
            return f"A trial recording did not end within {_TRIAL_S} s."
        sources = find_sources(Path(folder), importers.recognise)
        if done.returncode or not sources:
            last_line = done.stderr.strip().rpartition("\n")[2]
            return f"A trial recording failed, with exit status {done.returncode}. {last_line}"
        return importers.read(sources[0], lambda fraction: None)


def _ops_finding(trial: Recording) -> Finding:
    if "PyTorch" not in trial.setup:
        return Finding(_OPS, False, "torch is not installed in this environment.")
    told = " ".join(each.text for each in trial.notices if each.code.startswith(("torch-", "stopped-")))
    if any(label.name == "aten::conv2d" for label in trial.labels):
        how = told or "Import tb_itt before torch."
        return Finding(_OPS, True, f"From torch {trial.setup['PyTorch']}. {how}")
    return Finding(_OPS, False, told or "No op arrived.")


def _primitives_finding(trial: Recording) -> Finding:
    if any(label.domain.startswith("dnnl::") for label in trial.labels):
        return Finding(_PRIMITIVES, True, "Recorded inside the ops that use them.")
    for variable in ("ONEDNN_ITT_TASK_LEVEL", "DNNL_ITT_TASK_LEVEL"):
        if os.environ.get(variable) == "0":
            return Finding(_PRIMITIVES, False, f"{variable}=0 turns them off. Unset it.")
    if "PyTorch" not in trial.setup:
        return Finding(_PRIMITIVES, False, "Not tried, since the trial needs torch.")
    return Finding(_PRIMITIVES, False, "This torch has no oneDNN that emits ITT tasks. The x86-64 wheels do.")


def _sampling_findings(trial: Recording) -> Iterator[Finding]:
    told = {notice.code: notice.text for notice in trial.notices}
    if not trial.sample_period_ns:
        yield Finding(_SAMPLES, False, told.get("no-sampling", "The sampler did not start."))
        yield Finding(_COUNTERS, False, "They ride on the samples.")
        return
    yield Finding(_SAMPLES, True, "CPU time, spinning, native functions and vector widths for each op.")
    yield Finding(
        _COUNTERS, bool(trial.sampled_events), told.get("no-pmu") or ", ".join(trial.sampled_events)
    )


def _vtune_finding() -> Finding:
    path = vtune.executable()
    if path is None:
        text = "`vtune` is not on PATH. Only `tb-itt run --vtune` needs it: source VTune's vars.sh first."
        return Finding("VTune", False, text)
    return Finding("VTune", True, f"Found at {path}, for `tb-itt run --vtune`.")
