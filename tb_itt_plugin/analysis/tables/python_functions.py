"""The table of Python functions, from samples of their stacks."""

from collections import defaultdict

from tb_itt_plugin.analysis.tables.rows import Row
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.stacks import GARBAGE_COLLECTION, PythonFunction
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs import stacks
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection

_PLACES = {"main": "main thread", "thread": "other threads", "worker": "workers"}
_MOSTLY_BLOCKED_PCT = 95
_TELLING_SHARE = 0.01
_FEW_SAMPLES = 100


def python_rows(selection: Selection) -> tuple[list[Row], list[Notice]]:
    """The user's functions by total time, then the others by self time."""
    if not stacks.has_stacks(selection.run):
        return [], lack_of_stacks(selection.run)
    functions, times = stacks.python_functions(selection.run), stacks.function_times(selection)
    rows = {
        functions[function]: _row(functions[function], times, index)
        for index, function in enumerate(times["python_function"].tolist())
    }
    by_place = stacks.function_times(selection, by="place")
    places: dict[PythonFunction, set[str]] = defaultdict(set)
    for place, function in zip(by_place["key"], by_place["python_function"].tolist(), strict=True):
        places[functions[function]].add(place)

    collections = stacks.collection_times(selection, by="place")
    if len(collections["key"]):
        places[GARBAGE_COLLECTION] |= set(collections["key"])
        rows[GARBAGE_COLLECTION] = _timed(rows.get(GARBAGE_COLLECTION), collections)
    for function, row in rows.items():
        row.domain = ", ".join(label for place, label in _PLACES.items() if place in places[function])

    def order(function: PythonFunction) -> tuple[object, ...]:
        row = rows[function]
        if function.origin not in ("user", "interpreter"):
            return 1, -(row.self_s or 0), -(row.total_s or 0), row.name
        # A monitor or a logger that the user wrote lasts the whole run, and holds nothing up.
        only_waits = (
            places[function] == {"thread"} and float(row.metrics["blocked_pct"] or 0) > _MOSTLY_BLOCKED_PCT
        )
        return 0, only_waits, -(row.total_s or 0), -(row.self_s or 0), row.name

    return [rows[function] for function in sorted(rows, key=order)], _notices(selection) if rows else []


def _row(function: PythonFunction, times: stacks.FunctionTimes, index: int) -> Row:
    wall_ns, running_ns = int(times["wall_ns"][index]), int(times["running_ns"][index])
    known_ns = wall_ns - int(times["unknown_ns"][index])
    row = Row(function.name, total_s=wall_ns / 1e9, self_s=int(times["self_ns"][index]) / 1e9)
    # By chance, its samples can be charged more than the time in which it ran.
    row.cpu_s = min(int(times["cpu_ns"][index]), running_ns + wall_ns - known_ns) / 1e9
    blocked_pct = 100 * (1 - running_ns / known_ns) if known_ns else None
    row.metrics = {"file": function.file, "line": function.line, "blocked_pct": blocked_pct}
    return row


def _timed(sampled: Row | None, collections: stacks.CollectionTimes) -> Row:
    """Collections are timed. Only the shares of CPU time and of blocking come from samples."""
    wall_s = int(collections["wall_ns"].sum()) / 1e9
    row = Row(GARBAGE_COLLECTION.name, count=int(collections["count"].sum()), total_s=wall_s, self_s=wall_s)
    row.metrics = dict.fromkeys(("file", "line", "blocked_pct"))
    if sampled and sampled.total_s and sampled.cpu_s is not None:
        row.cpu_s, row.metrics = wall_s * sampled.cpu_s / sampled.total_s, sampled.metrics
    return row


def _notices(selection: Selection) -> list[Notice]:
    notices, times = [], stacks.stack_times(selection, by="python_thread")
    by_thread: dict[int, int] = defaultdict(int)
    for thread, wall_ns in zip(times["key"].tolist(), times["wall_ns"].tolist(), strict=True):
        by_thread[thread] += wall_ns
    longest_ns, samples = max(by_thread.values(), default=0), int(times["samples"].sum())
    if sum(by_thread.values()) > (1 + _TELLING_SHARE) * longest_ns:
        text = (
            f"Times are added up over {len(by_thread):,} threads that may run side by side, so they can exceed the "
            "elapsed time. The time in which a library's thread or a worker only waited for work is left out."
        )
        notices.append(Notice("parallel-threads", text, "info"))
    if 0 < samples < _FEW_SAMPLES:
        text = (
            f"These times rest on {samples} samples of about {quantity(sum(by_thread.values()) / samples / 1e9, 's')} "
            'each, so they are rough. Select more, or raise python_hz, which every="auto" holds down.'
        )
        notices.append(Notice("few-python-samples", text, "info"))
    return notices


def lack_of_stacks(run: Run) -> list[Notice]:
    refusals = [notice for notice in run.notices if notice.code == "no-python-stacks"]
    return refusals or [Notice("no-rows", _why_none(run), "info")]


def _why_none(run: Run) -> str:
    if not any(capture.source.importer == "capture" for capture in run.shown.captures):
        return "This input has no Python stacks. `tb-itt run` and `tb_itt.profile` sample them."
    if any(notice.code == "no-itt" for notice in run.notices):
        return "Python stacks are sampled by tb-itt's collector, which this run was recorded without."
    rates = {info.python_hz for info in run.shown.infos}
    if rates == {None}:
        return "This run was recorded by an earlier tb-itt, which sampled no Python stacks. Record it again."
    if not any(rates):
        return "This run was recorded with python_hz=0, which turns Python stacks off."
    return "No Python stack has been sampled in this run: it is too short, or it ran no Python."
