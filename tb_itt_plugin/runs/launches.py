"""Sorts a run's captures into launches. Separate trainings in one folder are never merged silently."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain

from tb_itt_plugin.ingest.captures import Capture
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.tables import CaptureInfo
from tb_itt_plugin.store.placement import Placement


@dataclass
class Launch:
    # Each list is one process's captures in time order: a single one, or a series of trace files.
    processes: list[list[Capture]]
    # Joined launches each bring their own rank 0.
    ranks: list[int]
    notices: list[Notice] = field(default_factory=list)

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
    return _add_reports(launches, sorted(reports, key=lambda capture: capture.source.path))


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
        if not (joined and _continues(joined[-1], launch)):
            joined.append(launch)
            continue
        earlier = joined[-1]
        text = f"Training was started again at epoch {launch.epochs[0]}; that launch is shown joined to the one before."
        notices = [*earlier.notices, *launch.notices, Notice("launches-joined", text, "info")]
        joined[-1] = Launch(earlier.processes + launch.processes, earlier.ranks + launch.ranks, notices)
    return joined


def _continues(earlier: Launch, later: Launch) -> bool:
    if not (earlier.epochs and later.epochs) or earlier.infos[-1].format != later.infos[0].format:
        return False
    # Resuming from a checkpoint repeats the epoch that was cut short.
    repeats_last = len(earlier.epochs) > 1 and earlier.infos[-1].last_epoch_unfinished
    return later.epochs[0] > earlier.epochs[-1] - repeats_last


def _add_reports(launches: list[Launch], reports: list[Capture]) -> list[Launch]:
    """A report goes with the VTune result that its name starts with, or with the only one."""
    results = [launch for launch in launches if launch.captures[0].source.importer == "vtune.result"]
    loose = Launch([], [])
    for report in reports:
        named = [
            launch
            for launch in results
            if report.source.path.name.startswith(launch.captures[0].source.path.name)
        ]
        owners = sorted(named, key=lambda launch: len(launch.captures[0].source.path.name))[-1:] or results
        owner = owners[0] if len(owners) == 1 else loose
        owner.processes.append([report])
        owner.ranks.append(0)
    return [loose, *launches] if loose.processes else launches
