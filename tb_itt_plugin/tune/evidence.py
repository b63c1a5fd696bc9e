"""What candidates are picked from: the program's own settings, and how its steps went under some set-up."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tb_itt_plugin.analysis.advice.profile import StepProfile
from tb_itt_plugin.model.labels import Fact
from tb_itt_plugin.model.settings import UNSET
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps.calls import denormal_share
from tb_itt_plugin.tune.changes import BASELINE, Change, Setup, Variables
from tb_itt_plugin.tune.notes import Notes


@dataclass(frozen=True)
class Evidence:
    """A share that was not measured is NaN. Those of ops and the optimizer leave out the wait, which may go."""

    settings: Mapping[str, Fact]  # The program's own, since each change is a change of those.
    environment: Mapping[str, str]  # That in which the program is started.
    notes: Notes
    step_s: float
    ranks: int
    cpus: int  # For each rank.
    cores: int  # The same, without a core's second thread.
    op_shares: Mapping[str, float]
    base: Setup = BASELINE  # That under which the threads, the workers and the times were seen.
    threads: int | None = None
    workers: int | None = None
    wait_share: float = math.nan
    optimizer_share: float = math.nan
    core_wait_share: float = math.nan
    page_faults: float = math.nan  # In a step.
    denormal_share: float | None = None  # Of the steps, those that met such numbers.

    def count(self, label: str) -> int | None:
        return _count(self.settings, label)

    def seen_again(self, base: Setup, trial: "Evidence") -> "Evidence":
        """With what a trial of that set-up showed. Only the profile has ops."""
        return replace(
            trial,
            base=base,
            settings=self.settings,
            notes=self.notes,
            op_shares=self.op_shares,
            denormal_share=self.denormal_share,
            # A thread that is bound sees only its own core.
            cpus=max(self.cpus, trial.cpus),
            cores=max(self.cores, trial.cores),
        )

    def share_of(self, *words: str) -> float:
        """That of the ops with any of these in their names."""
        return sum(share for name, share in self.op_shares.items() if any(word in name for word in words))

    def variable(self, name: str) -> str | None:
        """As the program had it in its steps."""
        value = self.settings.get(name, self.environment.get(name, UNSET))
        return None if value == UNSET else str(value)

    def of_variables(self, knob: str, variables: Variables, **fields: Any) -> Change:
        """One that the program sets for itself must be held from inside."""
        words = [f"unset {name}" if value is None else f"{name}={value}" for name, value in variables.items()]
        held = {name: value for name, value in variables.items() if self._is_set_inside(name)}
        outside = {name: value for name, value in variables.items() if name not in held}
        edit = " ".join(
            f"Where the program sets `{name}`, " + ("do not." if value is None else f"make it `{value}`.")
            for name, value in held.items()
        )
        return Change(knob, " ".join(words), outside, overrides=held, edit=edit or None, **fields)

    def _is_set_inside(self, name: str) -> bool:
        given = self.environment.get(name)
        # torchrun's default gives way to a value from outside.
        is_torchruns = name == "OMP_NUM_THREADS" and self.ranks > 1 and given is None
        return self.variable(name) != given and not (is_torchruns and self.variable(name) == "1")


def evidence_of(selection: Selection, environment: Mapping[str, str], notes: Notes) -> Evidence:
    profile = StepProfile(selection)
    whole_s, steps = profile.iteration_s, profile.steps
    computing_s = profile.step_s - profile.wait_s or whole_s
    ranks = max(len(selection.run.ranks), 1)
    cpus = max(int(np.nan_to_num(profile.cpus, nan=1)), 1)
    op_shares: dict[str, float] = {}
    for op in profile.ops:
        op_shares[op.name] = op_shares.get(op.name, 0) + op.time_s / computing_s
    plain = steps["iteration_s"][~steps["has_ops"]]
    return Evidence(
        profile.settings,
        environment,
        notes,
        step_s=float(plain.mean()) if len(plain) else whole_s,
        ranks=ranks,
        cpus=cpus,
        cores=max(int(np.fmin(cpus, profile.physical_cores / ranks)), 1),
        op_shares=op_shares,
        threads=_count(profile.settings, "Intra-op threads"),
        workers=_count(profile.settings, "Loader workers"),
        wait_share=profile.wait_s / whole_s,
        optimizer_share=profile.mean("optimizer_s") / computing_s,
        core_wait_share=profile.mean("core_wait_s") / whole_s,
        page_faults=profile.mean("page_faults"),
        denormal_share=denormal_share(selection),
    )


def _count(settings: Mapping[str, Fact], label: str) -> int | None:
    value = settings.get(label)
    return int(value) if isinstance(value, int | float) else None
