"""What candidates are picked from: a profile of a few steps, and the settings under which they ran."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tb_itt_plugin.analysis.advice.profile import StepProfile
from tb_itt_plugin.model.labels import Fact
from tb_itt_plugin.model.settings import UNSET
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.settings import settings_of
from tb_itt_plugin.runs.steps.calls import denormal_share
from tb_itt_plugin.tune.changes import Change, Setup, Variables
from tb_itt_plugin.tune.notes import Notes


@dataclass(frozen=True)
class Evidence:
    """A share that was not measured is NaN. Those of ops and the optimizer leave out the wait, which may go."""

    settings: Mapping[str, Fact]
    environment: Mapping[str, str]  # That in which the program is started.
    notes: Notes
    step_s: float
    ranks: int
    cpus: int  # For each rank.
    cores: int  # The same, without a core's second thread.
    op_shares: Mapping[str, float]
    wait_share: float = math.nan
    optimizer_share: float = math.nan
    kernel_share: float = math.nan  # Of CPU time.
    core_wait_share: float = math.nan
    page_faults: float = math.nan  # In a step.
    denormal_share: float | None = None  # Of the steps, those that met such numbers.

    @property
    def threads(self) -> int | None:
        return self.count("Intra-op threads")

    @property
    def workers(self) -> int | None:
        return self.count("Loader workers")

    def count(self, label: str) -> int | None:
        value = self.settings.get(label)
        return int(value) if isinstance(value, int | float) else None

    def threads_in(self, setup: Setup) -> int:
        change = setup.of("threads")
        return (change.count if change else self.threads) or self.cores

    def workers_in(self, setup: Setup) -> int:
        change = setup.of("loader")
        return (change.count if change else self.workers) or 0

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
        settings_of(selection),
        environment,
        notes,
        step_s=float(plain.mean()) if len(plain) else whole_s,
        ranks=ranks,
        cpus=cpus,
        cores=max(int(np.fmin(cpus, profile.physical_cores / ranks)), 1),
        op_shares=op_shares,
        wait_share=profile.wait_s / whole_s,
        optimizer_share=profile.mean("optimizer_s") / computing_s,
        kernel_share=profile.mean("kernel_s") / (profile.cpu_s or math.nan),
        core_wait_share=profile.mean("core_wait_s") / whole_s,
        page_faults=profile.mean("page_faults"),
        denormal_share=denormal_share(selection),
    )
