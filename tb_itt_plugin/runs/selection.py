"""A run narrowed by epoch, phase, rank and step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tb_itt_plugin.model.arrays.columns import Columns, concatenate, length
from tb_itt_plugin.model.machine import Machine
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.recording import Ids, Ints, Mask, Roofs
from tb_itt_plugin.runs.one_step import OneStep
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.step_table import step_table
from tb_itt_plugin.store.database import empty, narrowed
from tb_itt_plugin.store.remembering import RESULTS, Memory

# The same over all epochs, so that a table of a whole run costs no more than one of an epoch.
_SUMMED = {"calls": "run_calls", "durations": "run_durations", "sample_calls": "run_samples"}


@dataclass(frozen=True)
class Selection:
    run: Run
    epoch: int | None = None
    phase: str | None = None
    rank: int | None = None
    step: int | None = None  # Its number in its phase, which is the main one unless another is given.

    def __post_init__(self) -> None:
        self._check("epoch", self.epoch, self.run.epochs)
        self._check("phase", self.phase, self.run.phases)
        self._check("rank", self.rank, self.run.ranks)
        if self.step is not None:
            object.__setattr__(self, "phase", self.main_phase)
            self._check_step()

    @property
    def memory(self) -> Memory:
        return self.run.memory

    @property
    def narrowing(self) -> tuple[int | None, str | None, int | None, int | None]:
        return self.epoch, self.phase, self.rank, self.step

    @property
    def is_whole_run(self) -> bool:
        return self.epoch is None and self.phase is None and self.rank is None

    @property
    def main_phase(self) -> str | None:
        return self.phase or next(iter(self.run.phases), None)

    @property
    def machines(self) -> list[Machine]:
        return [machine for machine in self.run.machines if self.rank in (None, machine.rank)]

    @property
    def roofs(self) -> Roofs | None:
        """Only some ranks may have measured them."""
        return next((own.roofs for own in (*self.machines, *self.run.machines) if own.roofs), None)

    @property
    def periods(self) -> Mask:
        """Indexed by period."""
        periods = self.run.periods
        chosen = np.ones(length(periods), bool) if self.epoch is None else periods["epoch"] == self.epoch
        return chosen if self.phase is None else chosen & (periods["phase"] == self.phase)

    @property
    def tracks(self) -> Mask:
        """Indexed by track."""
        return self.on_rank(self.run.database.table("tracks")["rank"])

    def on_rank(self, ranks: Ints) -> Mask:
        return np.ones(len(ranks), bool) if self.rank is None else ranks == self.rank

    @RESULTS
    def step_rows(self) -> Ints | slice:
        """Of `step_table`."""
        if self.is_whole_run:
            return slice(None)
        steps = step_table(self.run)
        chosen = self.periods[steps["period"]] & self.on_rank(steps["rank"])
        if self.step is not None:
            chosen &= steps["number"] == self.step
        return slice(None) if length(steps) and chosen.all() else np.flatnonzero(chosen)

    def steps(self, *names: str) -> Columns:
        """These columns of the selected steps, in time order."""
        steps, rows = step_table(self.run, *names), self.step_rows()
        found = {name: steps[name][rows] for name in names}
        if self.step is not None and "has_calls" in found:
            found["has_calls"] = np.ones(length(found), bool)
        return found

    @property
    def one_step(self) -> OneStep | None:
        return None if self.step is None else self._one_step()

    def rollup(
        self, name: str, by_epoch: bool = False, columns: Sequence[str] = (), /, **wanted: Mask
    ) -> Columns:
        """The selected rows of `calls`, `durations` or `sample_calls`, as `Database.select` gives them.

        Unless an epoch is selected or they are asked for `by_epoch`, only the phase of their period counts.
        """
        wanted |= {"period": self.periods & wanted.get("period", True)}
        wanted |= {"track": self.tracks & wanted.get("track", True)}
        if one_step := self.one_step:
            return narrowed(one_step.rollup(name), **wanted)
        return self.run.database.select(
            name if by_epoch or self.epoch is not None else _SUMMED[name], columns, **wanted
        )

    def step_calls(self, steps: Ids, *columns: str) -> Columns:
        """The calls that were kept of the steps with these ids."""
        pieces = [piece for own in self.step_calls_in_pieces(steps, *columns) for piece in own]
        return concatenate(pieces or [empty("step_calls")])

    def step_calls_in_pieces(self, steps: Ids, *columns: str) -> list[Iterator[Columns]]:
        wanted = np.zeros(self.run.database.count("steps"), bool)
        wanted[steps] = True
        if one_step := self.one_step:
            return [iter([narrowed(one_step.rollup("step_calls"), step=wanted)])]
        return self.run.database.pieces("step_calls", columns, step=wanted)

    @RESULTS
    def _one_step(self) -> OneStep:
        return OneStep(self.run.database, self.steps("step")["step"])

    def _check_step(self) -> None:
        if length(self.steps("step")):
            return
        numbers = replace(self, step=None).steps("number")["number"]
        place = "" if self.epoch is None else f" in epoch {self.epoch}"
        if not len(numbers):
            raise InputError(f"{self.run.name} has no step {self.step}. It has no such steps{place} at all.")
        raise InputError(
            f"{self.run.name} has no {self.phase} step {self.step}{place}. Those are numbered {numbers.min()} to "
            f"{numbers.max()}."
        )

    def _check(self, key: str, value: object, known: Sequence[object]) -> None:
        if value is None or value in known:
            return
        listed = [*known[:3], "...", known[-1]] if len(known) > 8 else known
        offer = f"Its {key}s are {', '.join(map(str, listed))}." if known else f"It has no {key}s at all."
        raise InputError(f"{self.run.name} has no {key} {value}. {offer}")
