"""Records the program for a few steps, once for the evidence and then once for each trial."""

import json
import math
import re
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from tb_itt._for_viewer import TRIAL_VARIABLE
from tb_itt_plugin.collect.recorded import plan_launch
from tb_itt_plugin.collect.stopping import stopping_after
from tb_itt_plugin.logdir import CAPTURES
from tb_itt_plugin.model.arrays.columns import take
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.settings import ON
from tb_itt_plugin.model.text.quantities import counted, quantity
from tb_itt_plugin.runs.paths import open_selection
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.settings import settings_of
from tb_itt_plugin.runs.steps import StepTimes, selected_steps
from tb_itt_plugin.runs.steps.machine_load import load_during
from tb_itt_plugin.tune.bench import OutOfTimeError, Trial
from tb_itt_plugin.tune.changes import BASELINE, Program, Setup
from tb_itt_plugin.tune.evidence import Evidence, evidence_of
from tb_itt_plugin.tune.notes import Notes, read_notes
from tb_itt_plugin.tune.process import Ended, Limits, run_once
from tb_itt_plugin.tune.timing import LEAST_STEPS, iteration_s, steps_for_a_trial

_PROFILE_STEPS = 12
_PROFILE = {"every": 3, "sample_hz": 0, "python_hz": 0, "describe": False}
# Only the first step has ops, and that is warm-up.
_TRIAL = _PROFILE | {"every": 2**40}
# A trial is cut off at this many times its rival's time, with some slack for a busy machine.
_SLOWER, _STEPPING_SLACK_S = 2, 1
_HANGING, _START_SLACK_S = 3, 10
_LAST_LINES = 12
_OUTPUT = "output.txt"
_STDIN = "It gets no input, since it is run many times. Give it arguments, or use `sh -c 'python train.py < FILE'`."


@dataclass(frozen=True)
class _Recorded:
    ended: Ended
    folder: Path
    notes: Notes
    selection: Selection | None  # Its main phase, if it has steps.

    @property
    def steps(self) -> StepTimes | None:
        """Of the first rank that has any."""
        if self.selection is None:
            return None
        rank = int(selected_steps(self.selection, StepTimes)["rank"].min())
        steps = selected_steps(replace(self.selection, rank=rank), StepTimes)
        # The last may have been cut short.
        return steps if self.ended.status == 0 else take(steps, np.arange(len(steps["end_ns"]) - 1))

    @property
    def last_lines(self) -> list[str]:
        with (self.folder / _OUTPUT).open("rb") as file:
            file.seek(max(file.seek(0, 2) - 16_384, 0))
            lines = file.read().decode(errors="replace").splitlines()
        return [line[:300] for line in lines if line.strip()][-_LAST_LINES:]

    @property
    def ending(self) -> str:
        status = self.ended.status or 0
        return (
            f"was ended by a signal ({signal.strsignal(-status)})"
            if status < 0
            else f"failed with status {status}"
        )


class Trials:
    def __init__(
        self, program: Program, folder: Path, budget_s: float, with_losses: bool, tell: Callable[[str], None]
    ) -> None:
        self._program, self._folder, self._with_losses, self._tell = program, folder, with_losses, tell
        self._budget_s, self._start = budget_s, time.monotonic()
        self._timed: dict[Setup, list[tuple[Ended, float]]] = {}  # How each trial ended, and its step.
        self._startup_s = math.inf  # What the profile took besides its steps.
        self.evidence: dict[Setup, Evidence] = {}  # From the first trial of each.
        self._compiles = False  # The program as it is.
        self.steps = 0

    @property
    def left_s(self) -> float:
        return self._budget_s - (time.monotonic() - self._start)

    def profile(self, steps: int | None) -> None:
        """It also settles how many steps a trial makes, unless that is given."""
        self._say("profiling a few steps")
        limits = Limits(self.left_s, stepping_s=self.left_s / 4)
        recorded = self._record("profile", BASELINE, min(steps or math.inf, _PROFILE_STEPS), _PROFILE, limits)
        self._check(recorded)
        assert recorded.selection is not None
        evidence = evidence_of(recorded.selection, self._program.environment, recorded.notes)
        self.evidence[BASELINE] = evidence
        self._startup_s = recorded.ended.wall_s - recorded.ended.stepping_s
        epoch_steps = recorded.notes.epoch_steps
        self.steps = steps or steps_for_a_trial(evidence.step_s, self._startup_s, epoch_steps, self._budget_s)

    def run(self, setup: Setup, rival: Setup | None, stage: str, kept_s: float = 0) -> Trial:
        if self.left_s <= kept_s:
            raise OutOfTimeError
        limits = self._limits(setup, rival)
        limits = replace(limits, wall_s=min(limits.wall_s, self.left_s - kept_s))
        recorded = self._record(setup.text, setup, self.steps, _TRIAL, limits)
        if recorded.ended.status is None and self.left_s <= kept_s:
            raise OutOfTimeError
        is_first = setup == BASELINE and not self._timed
        if is_first:
            self._check(recorded)
        trial = self._judge(setup, recorded, rival)
        if is_first and trial.failure:
            raise InputError(f"With nothing changed, the program {trial.failure.rstrip('.')}.")
        self._compiles |= setup == BASELINE and trial.compile_s > 0
        if trial.step_s is not None:
            self._learn(setup, recorded, trial.step_s)
        self._say(f"{stage} {setup.text}: {trial.failure or quantity(trial.step_s, 's') + ' a step'}")
        return trial

    def _limits(self, setup: Setup, rival: Setup | None) -> Limits:
        """One that is run again has no rival, and is cut off only if it seems to hang."""
        if rival is not None and (self._compiles or setup.compiles):
            # Another set-up may miss the compiler's cache, so its rival's time says nothing.
            return Limits(self.left_s / 2)
        if not (earlier := [ended for ended, _ in self._timed.get(rival or setup, ())]):
            return Limits(math.inf)
        stepping_s = _SLOWER * max(own.stepping_s for own in earlier) + _STEPPING_SLACK_S
        wall_s = _HANGING * max(own.wall_s for own in earlier) + _START_SLACK_S
        return Limits(wall_s, stepping_s if rival else math.inf)

    def _learn(self, setup: Setup, recorded: _Recorded, step_s: float) -> None:
        if setup not in self._timed and recorded.selection and (profiled := self.evidence.get(BASELINE)):
            seen = evidence_of(recorded.selection, self._program.environment, recorded.notes)
            self.evidence[setup] = profiled.seen_again(setup, seen)
        self._timed.setdefault(setup, []).append((recorded.ended, step_s))

    def _say(self, text: str) -> None:
        self._tell(f"[{self._budget_s - self.left_s:4.0f} of {self._budget_s:g} s] {text}")

    def _record(
        self, name: str, setup: Setup, steps: float, options: dict[str, Any], limits: Limits
    ) -> _Recorded:
        folder = self._new_folder(name)
        with stopping_after(int(steps)) as stopper:
            assert stopper is not None
            plan = plan_launch(folder, options | {"note": f"tune: {name}"}, self._program.words, stopper)
            variables = {**plan.environment, **self._program.variables_for(setup)}
            variables["PYTHONPATH"] = self._program.python_path
            variables[TRIAL_VARIABLE] = json.dumps({"notes": str(folder), "losses": self._with_losses})
            environment = {name: value for name, value in variables.items() if value is not None}
            ended = run_once(self._program.words, environment, folder / _OUTPUT, stopper, limits)
        selection = None
        try:
            if any((folder / CAPTURES).glob("*")) and (whole := open_selection(folder)).main_phase:
                selection = replace(whole, phase=whole.main_phase)
        except InputError:
            # A process that crashed or was killed early may leave a capture that cannot be read.
            if ended.status == 0:
                raise
        return _Recorded(ended, folder, read_notes(folder), selection)

    def _new_folder(self, name: str) -> Path:
        """Numbers go on from those of an earlier tuning."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            number = next(number for number in count() if not any(self._folder.glob(f"{number:02}-*")))
            folder = self._folder / f"{number:02}-{re.sub(r'[^A-Za-z0-9_.]+', '-', name)[:60].strip('-')}"
            folder.mkdir()
        except OSError as error:
            raise InputError(f"{self._folder} cannot be written: {error.strerror}.") from error
        return folder

    def _check(self, recorded: _Recorded) -> None:
        """For the program as it is. If that does not work, there is nothing to tune."""
        steps, status, lines = recorded.steps, recorded.ended.status, recorded.last_lines
        made = len(steps["end_ns"]) if steps else 0
        if status:
            text = f"The program {recorded.ending}, with nothing changed."
        elif made >= LEAST_STEPS:
            return
        elif status is None:
            text = (
                f"The program made {counted(made, 'step')} in {recorded.ended.wall_s:.0f} s, which is too slow for "
                f"--budget {self._budget_s:g}. A tuning takes some 20 trials of {2 * LEAST_STEPS} steps or more."
            )
        elif made:
            text = f"The program made only {counted(made, 'step')}, and a trial needs {LEAST_STEPS}."
        elif any((recorded.folder / CAPTURES).glob("*")):
            text = (
                "The program made no steps, so there is nothing to time. Steps are found in loops that call a torch "
                "model; mark any others with `tb_itt.profile`."
            )
        else:
            text = (
                "No steps were recorded: no process ran Python 3.10 or later without the flags -E, -I and -S."
            )
        if any(word in line for line in lines for word in ("EOFError", "BdbQuit", "stdin")):
            text += f" {_STDIN}"
        raise InputError(
            "\n".join([text, *["Its output ended:"][: len(lines)], *(f"  {own}" for own in lines)])
        )

    def _judge(self, setup: Setup, recorded: _Recorded, rival: Setup | None) -> Trial:
        ended, notes, steps = recorded.ended, recorded.notes, recorded.steps
        # One slow start or end must not make the baseline look too costly to try anything.
        usual_s = self._startup_s + ended.stepping_s if not self._timed else math.inf
        trial = Trial(
            setup, None, min(ended.wall_s, usual_s), self._budget_s - self.left_s, losses=notes.losses
        )
        step_s = _time_s(recorded.selection, steps, notes) if steps and recorded.selection else None
        # If its pace explains why it was cut off, it did not hang, and its time stands.
        is_slow = step_s and rival and step_s > _SLOWER * min(own for _, own in self._timed[rival])
        if ended.status:
            causes = [line for line in recorded.last_lines if re.search(r"\w*(Error|Exception)\b", line)]
            trial.failure = ": ".join([recorded.ending, *(causes or recorded.last_lines)[-1:]])
        elif ended.status is None and not is_slow:
            made = counted(len(steps["end_ns"]) if steps else 0, "step")
            trial.failure = f"was far slower or hung, and was cut off after {ended.wall_s:.0f} s and {made}"
        elif notes.errors:
            trial.failure = f"could not be applied: {notes.errors[0]}"
        elif setup.is_numeric and not np.isfinite(notes.losses).all():
            trial.failure = "gave a loss that is not finite"
        elif steps and recorded.selection:
            trial.step_s = step_s
            trial.compile_s = float(np.nansum(steps["compile_s"]))
            others = load_during(recorded.selection.run, steps)["other_cores"]
            trial.other_cores = float(np.nanmean(others)) if np.isfinite(others).any() else None
        if trial.step_s is None:
            trial.failure = trial.failure or "ended with too few steps to time"
        return trial


def _time_s(selection: Selection, steps: StepTimes, notes: Notes) -> float | None:
    settings = settings_of(selection)
    workers, prefetch = settings.get("Loader workers"), settings.get("Prefetch factor")
    if not (isinstance(workers, int) and workers):
        return iteration_s(steps)
    restart_every = None if settings.get("Persistent workers") == ON else notes.epoch_steps
    return iteration_s(steps, workers * (prefetch if isinstance(prefetch, int) else 2), restart_every)
