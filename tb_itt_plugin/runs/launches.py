"""Sorts a run's captures into launches. Separate trainings in one folder are never merged silently."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import chain

from tb_itt_plugin.ingest.captures import Capture
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.sources import Source
from tb_itt_plugin.model.tables import CaptureInfo
from tb_itt_plugin.store.placement import Placement

# That of its first start and, if training was resumed, of its last. Links hold these, so how they are made is fixed.
LAUNCH_ID = re.compile(r"L[0-9a-f]{8}(-L[0-9a-f]{8})?")
_HEAD_BYTES = 1 << 16


@dataclass
class Launch:
    # Each list is one process's captures in time order: a single one, or a series of trace files.
    processes: list[list[Capture]]
    # Joined launches each bring their own rank 0.
    ranks: list[int]
    notices: list[Notice] = field(default_factory=list)
    # Of a training that was resumed: each start of it, as a launch of its own.
    joined: list["Launch"] = field(default_factory=list)

    @property
    def id(self) -> str:
        """Unlike its number, this stays when other launches come and go, and when the folder is copied."""
        if self.joined:
            return f"{self.joined[0].id}-{self.joined[-1].id}"
        return self._capture_ids[0]

    def as_it_was(self, wanted_id: str) -> "Launch | None":
        """This launch, or the part of it that had the ID before it was resumed. None if the ID is another's."""
        starts = self.joined or [self]
        # Any capture will do, since the files of a launch need not arrive in order.
        places = {own: place for place, start in enumerate(starts) for own in start._capture_ids}
        ends = wanted_id.split("-")
        if not places.keys() >= set(ends):
            return None
        wanted = starts[places[ends[0]] : places[ends[-1]] + 1]
        if len(wanted) == len(starts):
            return self
        if not wanted:
            return None
        part = reduce(_resumed, wanted)
        reports = slice(sum(len(start.processes) for start in starts), None)
        return replace(
            part, processes=part.processes + self.processes[reports], ranks=part.ranks + self.ranks[reports]
        )

    @cached_property
    def _capture_ids(self) -> list[str]:
        """Reports name only a launch of their own, since they can pass from one launch to another."""
        timed = [capture for capture in self.captures if capture.source.importer != "vtune.report"]
        return list(map(_capture_id, timed or self.captures))

    @property
    def captures(self) -> list[Capture]:
        return list(chain.from_iterable(self.processes))

    @property
    def infos(self) -> list[CaptureInfo]:
        return [capture.entry.info for capture in self.captures]

    @property
    def start_unix_ns(self) -> int | None:
        starts = [info.start_unix_ns for info in self.infos if info.has_timeline]
        return min((start for start in starts if start is not None), default=None)

    @property
    def epochs(self) -> list[int]:
        return sorted({epoch for info in self.infos for epoch in info.epochs})

    @property
    def is_cut_short(self) -> bool:
        return {info.cut_short for info in self.infos if info.has_timeline} == {True}

    def with_infos(self, edit: Callable[[CaptureInfo], CaptureInfo]) -> "Launch":
        processes = [
            [replace(own, entry=replace(own.entry, info=edit(own.entry.info))) for own in series]
            for series in self.processes
        ]
        edited = replace(self, processes=processes)
        edited._capture_ids = self._capture_ids
        return edited

    def placements(self) -> list[Placement]:
        origin_ns = self.start_unix_ns or 0
        placements = []
        for series, rank in zip(self.processes, self.ranks, strict=True):
            free_ns = 0
            for index, capture in enumerate(series):
                info = capture.entry.info
                timed = info.has_timeline and info.start_unix_ns is not None
                offset_ns = (info.start_unix_ns or 0) - origin_ns if timed else free_ns
                epoch = index if _epochs_by_file(series) else None
                placements.append(Placement(capture.entry, offset_ns, rank, epoch, capture.source.launch))
                free_ns = offset_ns + info.duration_ns
        return placements


def find_launches(captures: list[Capture]) -> list[Launch]:
    """Oldest first."""
    recorded: dict[str, list[list[Capture]]] = defaultdict(list)
    series: dict[object, list[Capture]] = defaultdict(list)
    reports = []
    for capture in sorted(captures, key=lambda capture: capture.entry.info.start_unix_ns or 0):
        source, info = capture.source, capture.entry.info
        if source.launch:
            recorded[source.launch].append([capture])
        elif source.importer == "vtune.report":
            reports.append(capture)
        else:
            series[(source.series, info.rank) if source.series else source.path].append(capture)

    groups = [*recorded.values(), *_at_the_same_time(list(series.values()))]
    launches = _join_continued(sorted(map(_launch, groups), key=lambda launch: launch.start_unix_ns or 0))
    launches = _add_reports(launches, sorted(reports, key=lambda capture: capture.source.path))
    _tell_of_cuts(launches)
    return launches


def _capture_id(capture: Capture) -> str:
    source, head = capture.source, b""
    if source.launch:
        mark = source.launch
    else:
        # A file that is written again under its old name is another launch.
        mark = f"{source.path.name}:{(capture.entry.info.start_unix_ns or 0) // 10**9}"
        with suppress(OSError), source.path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    return f"L{hashlib.sha256(os.fsencode(mark) + head).hexdigest()[:8]}"


def _epochs_by_file(series: list[Capture]) -> bool:
    return len(series) > 1 and not any(capture.entry.info.epochs for capture in series)


def _launch(processes: list[list[Capture]]) -> Launch:
    ranks = [series[0].entry.info.rank for series in processes]
    # Workers' traces that ran together without saying their ranks are numbered; recorded processes say theirs.
    numbered = processes[0][0].source.launch is None and all(rank is None for rank in ranks)
    launch = Launch(processes, [index if numbered else rank or 0 for index, rank in enumerate(ranks)])
    if any(map(_epochs_by_file, processes)):
        text = "The trace files hold no epochs, so they were inferred: each file is one, counted from 0 in time order."
        launch.notices.append(Notice("epochs-inferred", text, "info"))
    return launch


def _at_the_same_time(processes: list[list[Capture]]) -> list[list[list[Capture]]]:
    """Takes processes in the order of their starts. Those of one format that overlap in time ran together."""
    groups: list[list[list[Capture]]] = []
    busy_until_ns = 0
    for series in processes:
        first, last = series[0].entry.info, series[-1].entry.info
        start_ns = first.start_unix_ns
        if not (start_ns and start_ns < busy_until_ns and _may_join(groups[-1], series)):
            groups.append([])
            busy_until_ns = 0
        groups[-1].append(series)
        if last.start_unix_ns:
            busy_until_ns = max(busy_until_ns, last.start_unix_ns + last.duration_ns)
    return groups


def _may_join(group: list[list[Capture]], series: list[Capture]) -> bool:
    def identity(capture: Capture) -> object:
        rank = capture.entry.info.rank
        return capture.source.series if rank is None else rank

    # Two copies of one trace overlap too, and must not be added up.
    own = identity(series[0])
    return own is not None and all(
        other[0].source.importer == series[0].source.importer and identity(other[0]) != own for other in group
    )


def _join_continued(launches: list[Launch]) -> list[Launch]:
    joined: list[Launch] = []
    for launch in launches:
        if joined and _continues(joined[-1], launch):
            joined[-1] = _resumed(joined[-1], launch)
        else:
            joined.append(launch)
    return joined


def _resumed(earlier: Launch, later: Launch) -> Launch:
    text = f"Training was started again at epoch {later.epochs[0]}; that launch is shown joined to the one before."
    return Launch(
        earlier.processes + later.processes,
        earlier.ranks + later.ranks,
        [*earlier.notices, *later.notices, Notice("launches-joined", text, "info")],
        [*(earlier.joined or [earlier]), later],
    )


def _continues(earlier: Launch, later: Launch) -> bool:
    if not (earlier.epochs and later.epochs) or earlier.infos[-1].format != later.infos[0].format:
        return False
    # Resuming from a checkpoint repeats the epoch that was cut short.
    repeats_last = len(earlier.epochs) > 1 and earlier.infos[-1].last_epoch_unfinished
    return later.epochs[0] > earlier.epochs[-1] - repeats_last


def _add_reports(launches: list[Launch], reports: list[Capture]) -> list[Launch]:
    """Those that belong to no VTune result make a launch of their own, the first, even if they join another too.

    Stored links name launches by their numbers, which count that one.
    """
    loose = Launch([], [])
    owners = [(report, _owner(report, launches) or loose) for report in reports]
    for report, owner in owners:
        has_one_place = owner is loose or owner.captures[0].source.importer == "vtune.result"
        for launch in [owner] if has_one_place else [owner, loose]:
            launch.processes.append([report])
            launch.ranks.append(0)
    everything = [loose, *launches] if loose.processes else launches
    for number, launch in enumerate(everything):
        owned = [report.source.name for report, owner in owners if owner is launch]
        if owned and len(everything) > 1:
            _tell_of_reports(owned, number, everything)
    return everything


def _owner(report: Capture, launches: list[Launch]) -> Launch | None:
    """The launch whose file its name starts with, the only VTune result, or the last begun before it was saved."""

    def first_file(launch: Launch) -> Source:
        return launch.captures[0].source

    results = [launch for launch in launches if first_file(launch).importer == "vtune.result"]
    # A timeline report has a clock of its own, and its slices would count twice.
    possible = results if report.entry.info.has_timeline else launches
    if named := [each for each in possible if report.source.path.name.startswith(first_file(each).path.name)]:
        return max(named, key=lambda launch: len(first_file(launch).path.name))
    if results or not possible:
        return results[0] if len(results) == 1 else None
    saved_ns = 0
    with suppress(OSError):
        saved_ns = (report.source.archive or report.source.path).stat().st_mtime_ns
    whole = [launch for launch in possible if not launch.is_cut_short] or possible
    return ([launch for launch in whole if (launch.start_unix_ns or 0) <= saved_ns] or whole)[-1]


def _tell_of_reports(names: list[str], number: int, launches: list[Launch]) -> None:
    files = f"{', '.join(names)} {'is' if len(names) == 1 else 'are'}"
    remedy = "To choose for a report, start its name with that of a result, a trace or a capture's folder."
    for launch in launches:
        if launch is launches[number]:
            launch.notices.append(
                Notice("report-joined", f"{files} shown with this launch. {remedy}", "info")
            )
        elif not any(capture.source.name in names for capture in launch.captures):
            text = f"{files} shown with launch {number}, and not with this one. {remedy}"
            launch.notices.append(Notice("report-elsewhere", text, "info"))


def _tell_of_cuts(launches: list[Launch]) -> None:
    for number, cut in enumerate(launches):
        if cut.is_cut_short:
            name = cut.captures[0].source.name
            text = f"{name} is cut off. What is left of it is launch {number}. Copy or record it again."
            for launch in launches[:number] + launches[number + 1 :]:
                launch.notices.append(Notice("cut-off-file", text))


def default_launch(launches: list[Launch]) -> int:
    """The newest, but a file that is cut off does not displace a whole one."""
    return max(range(len(launches)), key=lambda number: (not launches[number].is_cut_short, number))
