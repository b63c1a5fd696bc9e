"""Real processes. Only one imports torch; the others mark their own steps."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from tb_itt._for_viewer import TRIAL_VARIABLE, process_identity
from tb_itt_plugin.cli import main
from tb_itt_plugin.tune import process
from tb_itt_plugin.tune.bench import OutOfTimeError
from tb_itt_plugin.tune.changes import BASELINE, Change, Program
from tb_itt_plugin.tune.notes import Loader, read_notes
from tb_itt_plugin.tune.trials import Trials
from tests.frameworks.model import TB_ITT

STUBBORN = """\
import ctypes, json, os
os.environ["ONEDNN_MAX_CPU_ISA"] = "SSE41"
import torch
from torch.utils.data import DataLoader, IterableDataset
torch.set_num_threads(1)
torch.autograd.set_detect_anomaly(True)
torch.backends.mkldnn.enabled = False
class Stream(IterableDataset):
    def __iter__(self): return iter(range(3))
loader = DataLoader(range(4), 2, collate_fn=lambda batch: torch.get_num_threads())
stream = DataLoader(Stream())
model, dtypes = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3)), []
model[0].register_forward_hook(lambda module, inputs, result: dtypes.append(result.dtype))
with torch.inference_mode():
    model(torch.ones(1, 3, 4, 4))
result = model(torch.ones(1, 3, 4, 4))
class Reader:
    def __init__(self, source): self.source = source
    def __len__(self): return 4
    def __getitem__(self, index): return next(self.source)
reader = DataLoader(torch.utils.data.Subset(Reader(iter(range(4))), range(4)))
result.sum().backward()
print(json.dumps({
    "variable": ctypes.CDLL(None).getenv(b"ONEDNN_MAX_CPU_ISA"),
    "switches": [torch.get_num_threads(), torch.is_anomaly_enabled(), torch.backends.mkldnn.enabled],
    "loader": [loader.num_workers, loader.persistent_workers, list(loader)],
    "stream": [int(item) for item in stream],
    "reader": [int(item) for item in reader],
    "trains": not model[0].weight.is_inference() and model[0].weight.grad is not None,
    "dtypes": [str(dtypes[0]), str(result.dtype)],
    "channels_last": model[0].weight.is_contiguous(memory_format=torch.channels_last),
    "seed": torch.initial_seed(),
    "loss": result.sum().item(),
}))
"""
MARKED = """
import os, subprocess, sys, time, tb_itt
with tb_itt.profile("unused") as prof:
    for number in prof.steps(range(10**6), "train"):
        time.sleep(0.001)
        if "CRASH" in os.environ:
            raise MemoryError("too large")
        if "SLOW" in os.environ:
            time.sleep(0.05)
        if "HELPER" in os.environ and number == 1:
            deaf = subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 600"], start_new_session=True)
            with open("pids", "w") as file:
                print(deaf.pid, file=file)
        if "HANG" in os.environ and number == 1:
            apart = subprocess.Popen(["sleep", "600"], start_new_session=True)
            with open("pids.tmp", "w") as file:
                print(os.getpid(), apart.pid, file=file)
            os.rename("pids.tmp", "pids")
            time.sleep(600)
"""


def test_the_printed_command_overrides_what_the_program_sets(tmp_path):
    (tmp_path / "train.py").write_text(STUBBORN)
    overrides = {
        "ONEDNN_MAX_CPU_ISA": None,
        "threads": 2,
        "anomaly_detection": False,
        "onednn": True,
        "loader": {"num_workers": 2, "persistent_workers": True},
        "autocast": "bfloat16",
        "channels_last": True,
    }
    line = Program.of([sys.executable, "train.py"]).shell_line(
        BASELINE.plus([Change("knob", "text", overrides=overrides)])
    )
    trial = {TRIAL_VARIABLE: json.dumps({"notes": str(tmp_path), "losses": True})}
    seen = json.loads(subprocess.check_output(line, shell=True, cwd=tmp_path, env=os.environ | trial))
    notes = read_notes(tmp_path)
    assert notes.losses == [seen.pop("loss")]
    assert seen == {
        "variable": 0,
        "switches": [2, False, True],
        "loader": [2, True, [1, 1]],
        "stream": [0, 1, 2],
        "reader": [0, 1, 2, 3],
        "trains": True,
        "dtypes": ["torch.bfloat16", "torch.float32"],
        "channels_last": True,
        "seed": 0,
    }
    assert notes.thread_lines == ["train.py:5"] and not notes.errors
    assert notes.loaders == [
        Loader("train.py:10", 2, False),
        Loader("train.py:11", None, True),
        Loader("train.py:21", 4, True),
    ]


def _are_gone(folder):
    return not any(process_identity(int(pid)) for pid in (folder / "pids").read_text().split())


def test_a_crash_and_a_hang_are_a_trials_result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tb_itt_plugin.tune.trials._STEPPING_SLACK_S", 0.5)
    trials = _trials(tmp_path, 8)
    assert trials.run(BASELINE, None, "trying").step_s >= 0.001
    crash, hang = _with("CRASH"), _with("HANG")
    assert trials.run(crash, None, "trying").failure == "failed with status 1: MemoryError: too large"
    assert "cut off" in trials.run(hang, BASELINE, "trying").failure
    # On a crowded machine, it may be cut off before it has hung.
    assert not (tmp_path / "pids").exists() or _are_gone(tmp_path)


def _trials(folder, steps):
    trials = Trials(Program.of([sys.executable, "-c", MARKED]), folder / "trials", 800, False, print)
    trials.steps = steps
    return trials


def _with(name):
    return BASELINE.plus([Change(name, name, {name: "1"})])


def test_a_slow_trial_is_cut_off_and_still_timed(tmp_path, monkeypatch):
    trials = _trials(tmp_path, 8)
    trials.run(BASELINE, None, "trying")
    trials.steps = 10**5
    trial = trials.run(_with("SLOW"), BASELINE, "trying")
    assert trial.failure is None and trial.step_s >= 0.05


def test_a_hang_in_a_repeat_is_cut_off_and_the_kept_time_is_not_spent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tb_itt_plugin.tune.trials._START_SLACK_S", 0)
    trials = _trials(tmp_path, 8)
    trials.run(BASELINE, None, "trying")
    monkeypatch.setenv("HANG", "1")
    assert "cut off" in trials.run(BASELINE, None, "confirming").failure
    with pytest.raises(OutOfTimeError):
        trials.run(_with("HANG"), None, "trying", kept_s=trials.left_s - 0.05)


def test_what_a_trial_leaves_behind_is_ended_and_not_waited_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tb_itt_plugin.collect.stopping._FOLLOWING_S", 600)
    assert _trials(tmp_path, 8).run(_with("HELPER"), None, "trying").step_s >= 0.001
    assert _are_gone(tmp_path)


def test_a_second_ctrl_c_waits_until_the_trial_has_gone(monkeypatch):
    child = subprocess.Popen(["sleep", "20"], start_new_session=True)

    def interrupted(pid):
        # Another thread takes it, as one of the database's would.
        wanted.set()
        other.join()
        return {}

    wanted = threading.Event()
    other = threading.Thread(target=lambda: wanted.wait() and signal.raise_signal(signal.SIGINT), daemon=True)
    other.start()
    monkeypatch.setattr(process, "family_of", interrupted)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            process._end_all(child, {})
        assert child.returncode == -signal.SIGTERM
    finally:
        signal.signal(signal.SIGINT, earlier)
        child.kill()


def test_ctrl_c_reports_what_is_known_and_leaves_no_process(tmp_path):
    # The candidate that unsets the variable hangs.
    script = f"import os\nif 'MKL_VERBOSE' not in os.environ: os.environ['HANG'] = '1'\n{MARKED}"
    patient = "from tb_itt_plugin.tune import trials; trials._STEPPING_SLACK_S = trials._START_SLACK_S = 800"
    command = [*TB_ITT[:-1], f"{patient}\n{TB_ITT[-1]}", "tune", "--steps", "8", "--budget", "800"]
    tuning = subprocess.Popen(
        [*command, "--format", "json", "--", "env", "MKL_VERBOSE=1", sys.executable, "-c", script],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / "pids").exists() and tuning.poll() is None:
        time.sleep(0.05)
    tuning.send_signal(signal.SIGINT)
    output, progress = tuning.communicate()
    assert tuning.returncode == 130 and "many times" in progress.splitlines()[0], progress
    answer = json.loads(output)
    assert list(answer) == ["baseline_step_s", "best", "trials", "notices"]
    assert answer["baseline_step_s"] >= 0.001 and answer["best"] is None
    assert "interrupted" in [notice["code"] for notice in answer["notices"]]
    assert _are_gone(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--", sys.executable, "-c", "1 / 0"], "ZeroDivisionError"),
        (["--", sys.executable, "-c", "input()"], "It gets no input"),
        (["--", sys.executable, "-c", "pass"], "made no steps"),
        (["--", 'TB_ITT_CHANGES={"cpus":[]}', sys.executable, "-c", MARKED], "With nothing changed"),
        (["--", "no-such-program"], "cannot be started"),
        (["--steps", "2", "--", "python"], "--steps must be at least 4"),
        (["--budget", "nan", "--", "python"], "--budget must be"),
        ([], "Name the program"),
    ],
)
def test_what_cannot_be_tuned_is_said(arguments, complaint, capsys):
    assert main(["tune", *arguments]) == 2
    assert complaint in capsys.readouterr().err
