"""An opened run folder, and one of its launches ready for queries."""

import hashlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypedDict, TypeVar, cast

import msgspec
import numpy as np

from tb_itt_plugin import importers
from tb_itt_plugin.ingest.captures import Capture, open_capture
from tb_itt_plugin.ingest.helpers import read_ahead
from tb_itt_plugin.model.arrays.columns import AnyColumns, Array, Groups, Typed, take
from tb_itt_plugin.model.labels import Fact, Named
from tb_itt_plugin.model.machine import Machine
from tb_itt_plugin.model.metrics.catalogue import TOP_DOWN_KEYS
from tb_itt_plugin.model.metrics.metric import MetricSource
from tb_itt_plugin.model.notices import NO_COUNTERS, InputError, Notice
from tb_itt_plugin.model.origin import Origin
from tb_itt_plugin.model.recording import Floats, Ids, Ints, Mask, Report
from tb_itt_plugin.model.sources import Progress, Source
from tb_itt_plugin.model.tables import CaptureInfo
from tb_itt_plugin.runs.clock_skew import aligned
from tb_itt_plugin.runs.copies import without_copies
from tb_itt_plugin.runs.launches import Launch, default_launch, find_launches
from tb_itt_plugin.store.database import Database, TableEdit
from tb_itt_plugin.store.remembering import Memory

Record = TypeVar("Record")


def records(record: type[Record], table: AnyColumns) -> list[Record]:
    """Each row becomes a record, whose fields are filled from the columns of their names, and checked."""
    rows = zip(*(values.tolist() for values in table.values()), strict=True)
    return msgspec.convert([dict(zip(table, row, strict=True)) for row in rows], list[record])  # type: ignore[valid-type]


def typed(kind: type[Typed], table: AnyColumns, *others: str, rows: Array | slice = slice(None)) -> Typed:
    """The columns that a TypedDict names, and others, such as metrics'."""
    return cast(Typed, {name: table[name][rows] for name in (*kind.__annotations__, *others)})


class Paths(TypedDict):
    """Indexed by node. See `nodes` in model/tables.py."""

    label: Ids
    stem: Ids
    parent: Ids
    name: Array
    domain: Array
    role: Array
    module: Array
    part: Array
    outermost: Mask
    starts_backward: Mask


class Periods(TypedDict):
    """Indexed by period."""

    epoch: Floats  # NaN outside epochs.
    phase: Array
    phase_id: Ints  # Its place in `Run.phases`, or -1 outside steps.


class NoSuchLaunchError(InputError):
    pass


@dataclass
class Run:
    name: str
    launch: int
    launches: list[Launch]
    shown: Launch  # That of this number, or its part from before it was resumed.
    database: Database
    duration_ns: int
    notices: list[Notice]

    narrowing = None

    def edited(
        self, edit_info: Callable[[CaptureInfo], CaptureInfo], edit_table: TableEdit, at_once: Sequence[str]
    ) -> "Run":
        """A copy whose every answer comes from edited facts and tables. Those of `at_once` are edited now."""
        database = Database(aligned(self.shown.placements())[0], edit_table)
        for name in at_once:
            database.table(name)
        return replace(self, shown=self.shown.with_infos(edit_info), database=database)

    @property
    def memory(self) -> Memory:
        return self.database.memory

    @cached_property
    def reports(self) -> list[Report]:
        return [report for info in self.shown.infos for report in info.reports]

    @cached_property
    def summary(self) -> dict[str, float | str | None]:
        merged: dict[str, float | str | None] = {}
        for info in self.shown.infos:
            merged |= {key: value for key, value in info.summary.items() if merged.get(key) is None}
        # A memory summary must not replace one branch of a whole top-down tree.
        tree = next((info.summary for info in self.shown.infos if "retiring_pct" in info.summary), {})
        merged |= {key: tree[key] for key in TOP_DOWN_KEYS if tree.get(key) is not None}
        # A report beside a recording is of another execution.
        if merged.get("elapsed_s") is None or self.metric_source != "vtune":
            merged["elapsed_s"] = self.duration_ns / 1e9 if self.duration_ns else None
        return merged

    @cached_property
    def machines(self) -> list[Machine]:
        """One for each capture that has a timeline."""
        placed = self.shown.placements()
        return [Machine.of(own.rank, own.entry.info) for own in placed if own.entry.info.has_timeline]

    @property
    def metric_source(self) -> MetricSource:
        return self.shown.infos[0].metric_source

    @cached_property
    def setup(self) -> dict[str, str]:
        """Text for people, never to be parsed: `machines` has the numbers."""
        return merged_text([info.setup for info in self.shown.infos])

    @cached_property
    def private(self) -> dict[str, str]:
        return merged_text([info.private for info in self.shown.infos])

    @cached_property
    def origin(self) -> Origin:
        """Of the last start, if training was resumed. Only a first rank knows the commit."""
        # The starts themselves escape `edited`, so only their length is taken from them.
        earlier = sum(len(start.captures) for start in self.shown.joined[:-1])
        origins = [info.origin for info in self.shown.infos[earlier:]]
        return max(origins[::-1], key=lambda own: (bool(own.commit), bool(own.arguments or own.note)))

    @cached_property
    def epochs(self) -> list[int]:
        return sorted(set(self.database.table("periods")["epoch"].tolist()) - {None})

    @cached_property
    def phases(self) -> list[str]:
        """Training, and then the others as they began."""
        steps, phases = self.database.table("steps"), self.database.table("periods")["phase"]
        periods = Groups(steps["period"])
        in_turn = steps["period"][periods.rows[np.argsort(periods.min(steps["start_ns"]), kind="stable")]]
        return sorted(dict.fromkeys(phases[in_turn].tolist()), key=lambda phase: phase != "train")

    @cached_property
    def ranks(self) -> list[int]:
        return sorted(set(self.database.table("tracks")["rank"].tolist()))

    @cached_property
    def periods(self) -> Periods:
        periods, ids = self.database.table("periods"), {own: id for id, own in enumerate(self.phases)}
        return {
            "epoch": periods["epoch"].astype(float),
            "phase": periods["phase"],
            "phase_id": np.array([ids.get(own, -1) for own in periods["phase"]], np.int64),
        }

    @cached_property
    def paths(self) -> Paths:
        nodes, labels = self.database.table("nodes"), self.database.table("labels")
        named = {"name": labels["name"], "role": labels["role"]}
        named["domain"] = np.where(labels["domain"] == "", np.array(None), labels["domain"])
        is_backward = nodes["part"] == "backward"
        starts_backward = is_backward & ~np.append(is_backward, False)[nodes["parent"]]
        return typed(Paths, nodes | take(named, nodes["label"]) | {"starts_backward": starts_backward})

    def named(self, node: int) -> Named:
        return Named(self.paths["name"][node], self.paths["domain"][node], self.paths["role"][node])


class RunFolder:
    """Reads every source. One that cannot be read becomes a notice, unless none can."""

    def __init__(
        self, name: str, sources: Sequence[Source], progress: Progress, earlier: "RunFolder | None" = None
    ) -> None:
        self.name = name
        self.sources = list(sources)
        self.failures: list[Notice] = []
        self._captures: dict[Path, Capture] = {}
        self._runs: dict[tuple[int, str], Run] = {}
        self._lock = threading.Lock()
        readable: list[Source] = []
        for source in sources:
            with self._noting_failure(source):
                readable += importers.unpacked(source)
        read_ahead(readable, progress)
        for index, source in enumerate(readable):
            with self._noting_failure(source):
                self._captures[source.path] = open_capture(
                    source,
                    lambda fraction, done=index: progress((done + fraction) / len(readable)),  # type: ignore[misc]
                    earlier._captures.get(source.path) if earlier else None,
                )
        if not self._captures:
            raise InputError("\n".join(failure.text for failure in self.failures))
        originals, self._copy_notices = without_copies(list(self._captures.values()))
        self.launches = find_launches(originals)

    @contextmanager
    def _noting_failure(self, source: Source) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.failures.append(Notice("unreadable-file", _about(source, str(error)), "error"))

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(repr((self.sources, self.failures)).encode()).hexdigest()[:16]

    @property
    def is_cached(self) -> bool:
        return all(capture.entry.folder.exists() for capture in self._captures.values())

    @property
    def memory_bytes(self) -> int:
        return sum(capture.entry.memory_bytes for capture in self._captures.values())

    def run(self, launch: int | str | None = None) -> Run:
        """Takes a launch's number or its ID. Without either, the default."""
        number, shown = self._find(default_launch(self.launches) if launch is None else launch)
        with self._lock:
            if (number, shown.id) not in self._runs:
                self._runs[number, shown.id] = self._assemble(number, shown)
            return self._runs[number, shown.id]

    def _find(self, launch: int | str) -> tuple[int, Launch]:
        for number, own in enumerate(self.launches):
            if found := own.as_it_was(launch) if isinstance(launch, str) else number == launch and own:
                return number, found
        if isinstance(launch, str):
            raise NoSuchLaunchError(
                f"The launch of {self.name} that was shown here is gone. Its files were deleted or written over, "
                "or are reports that now belong to another launch."
            )
        raise NoSuchLaunchError(
            f"{self.name} has no launch {launch}. Its launches are numbered 0 to {len(self.launches) - 1}."
        )

    def _assemble(self, launch: int, shown: Launch) -> Run:
        placements, notices = aligned(shown.placements())
        database = Database(placements)
        duration_ns = max(placement.offset_ns + placement.entry.info.duration_ns for placement in placements)
        notices = self._notices(launch, shown) + notices
        return Run(self.name, launch, self.launches, shown, database, duration_ns, notices)

    def _notices(self, launch: int, shown: Launch) -> list[Notice]:
        notices = [*self.failures, *self._copy_notices, *shown.notices]
        if len(self.launches) > 1:
            text = (
                f"This folder holds {len(self.launches)} separate launches, numbered from 0, and this is launch "
                f"{launch}. Choose another in the selection bar, or with PATH@launch=N."
            )
            notices.append(Notice("several-launches", text, "info"))

        senders: dict[Notice, list[Source]] = {}
        for capture in shown.captures:
            for notice in capture.entry.info.notices:
                if notice.code != NO_COUNTERS:
                    senders.setdefault(notice, []).append(capture.source)
        for notice, sources in senders.items():
            # A capture's folder has no name that the user knows, so it is given only to tell ranks apart.
            others = [
                own
                for own in self._captures.values()
                if not sources[0].launch or own.source.launch == sources[0].launch
            ]
            from_one_of_many = len(sources) == 1 < len(others)
            notices.append(
                replace(notice, text=_about(sources[0], notice.text)) if from_one_of_many else notice
            )

        elapsed = [info.summary.get("elapsed_s") for info in shown.infos if not info.has_timeline]
        if len({round(value, 2) for value in elapsed if isinstance(value, float)}) > 1:
            text = (
                "The summaries here give different elapsed times, so they are of different results. Where "
                "both have a figure, the first file's is shown, but a top-down tree is kept whole. Put "
                "each result's reports in a run folder of its own."
            )
            notices.append(Notice("summaries-differ", text))
        return notices


def merged_text(setups: Sequence[Mapping[str, Fact]]) -> dict[str, str]:
    """Where processes differ, every value is given."""
    labels = dict.fromkeys(label for setup in setups for label in setup)
    return {
        label: "; ".join(dict.fromkeys(str(setup[label]) for setup in setups if label in setup))
        for label in labels
    }


def _about(source: Source, text: str) -> str:
    return text if source.name in text else f"{source.name}: {text}"
