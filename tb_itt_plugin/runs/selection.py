"""A run narrowed by epoch, phase and rank."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tb_itt_plugin.model.columns import Typed
from tb_itt_plugin.model.machine import Machine
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.recording import Roofs
from tb_itt_plugin.runs.run import Record, Run

# For the WHERE clause of any query over columns named epoch, phase and rank.
ON_RANK = "($rank::BIGINT IS NULL OR rank = $rank)"
SELECTED = (
    f"($epoch::BIGINT IS NULL OR epoch = $epoch) AND ($phase::TEXT IS NULL OR phase = $phase) AND {ON_RANK}"
)


@dataclass(frozen=True)
class Selection:
    run: Run
    epoch: int | None = None
    phase: str | None = None
    rank: int | None = None

    def __post_init__(self) -> None:
        self._check("epoch", self.epoch, self.run.epochs)
        self._check("phase", self.phase, self.run.phases)
        self._check("rank", self.rank, self.run.ranks)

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
    def rollup(self) -> str:
        """What `_calls`, `_samples` and `_durations` follow in a query that does not tell epochs apart."""
        return "summed" if self.epoch is None else "named"

    def query(self, record: type[Record], sql: str, /, **parameters: Any) -> list[Record]:
        return self.run.query(record, sql, **self._with(parameters))

    def rows(self, sql: str, **parameters: Any) -> list[tuple[Any, ...]]:
        return self.run.database.rows(sql, self._with(parameters))

    def records(self, sql: str, **parameters: Any) -> list[dict[str, Any]]:
        return self.run.database.records(sql, self._with(parameters))

    def columns(self, table: type[Typed], source: str, /, *others: str, **parameters: Any) -> Typed:
        return self.run.columns(table, source, *others, **self._with(parameters))

    def _with(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return {"epoch": self.epoch, "phase": self.phase, "rank": self.rank, **parameters}

    def _check(self, key: str, value: object, known: Sequence[object]) -> None:
        if value is None or value in known:
            return
        listed = [*known[:3], "...", known[-1]] if len(known) > 8 else known
        offer = f"Its {key}s are {', '.join(map(str, listed))}." if known else f"It has no {key}s at all."
        raise InputError(f"{self.run.name} has no {key} {value}. {offer}")
