"""The table of a selection, by any grouping and from any kind of input."""

from collections import Counter

import msgspec

from tb_itt_plugin.analysis import reports, sampled
from tb_itt_plugin.analysis.call_rows import RowKey, call_rows
from tb_itt_plugin.analysis.groupings import CALL_GROUPINGS
from tb_itt_plugin.analysis.rows import GROUPINGS, Row, SliceRef, Table, seconds
from tb_itt_plugin.analysis.run import Run
from tb_itt_plugin.analysis.selection import SELECTED, Selection
from tb_itt_plugin.model.metrics import describe
from tb_itt_plugin.model.notices import InputError, Notice

_HOW_TO_GET = {
    "task": "No task was recorded here.",
    "op": "No op was recorded here. With every=N, only one step in N has ops.",
    "scope": "No scope was recorded here. Mark parts of your code with tb_itt.scope(name).",
    "module": "No module was recorded here. Pass model= to tb_itt.profile.",
    "shape": "No input shapes were recorded here. torch.profiler needs record_shapes=True.",
    "function": "There are no CPU samples here, so functions are unknown.",
    "thread": "This input does not tell threads apart.",
    "step": "No step was recorded here. Loop over prof.steps(loader, phase).",
}


def table(selection: Selection, by: str = "task") -> Table:
    if by not in GROUPINGS:
        raise InputError(f"Rows cannot be grouped by '{by}'. Choose from {', '.join(GROUPINGS)}.")
    run = selection.run
    result = _measured(selection, by)
    if run.reports and selection.is_whole_run:
        if not result.rows:
            result = reports.report_table(run.reports, by) or result
        elif by in ("task", "op", "scope", "module"):
            result = reports.with_report_metrics(result, run.reports)
    if not (result.rows or result.notices):
        result.notices.append(Notice("no-rows", _HOW_TO_GET[by], "info"))
    [(result.steps, result.steps_with_ops)] = selection.rows(
        f"SELECT count(*), count(*) FILTER (has_ops) FROM named_steps WHERE {SELECTED}"
    )
    result.summary = result.summary | summary(selection)
    return result


def groupings(run: Run) -> list[str]:
    """Those that give rows."""
    sources = {by: f"named_calls WHERE {grouping.where}" for by, grouping in CALL_GROUPINGS.items()}
    sources |= {"function": "sample_calls", "step": "steps", "thread": "tracks"}
    [measured] = run.database.records(
        "SELECT " + ", ".join(f'EXISTS (FROM {sql}) AS "{by}"' for by, sql in sources.items())
    )
    reported = reports.report_groupings(run.reports)
    return [
        by for by in GROUPINGS if measured[by] or by in reported or (by == "task" and measured["function"])
    ]


def summary(selection: Selection) -> dict[str, float | str | None]:
    figures = dict(selection.run.summary)
    if selection.epoch is not None or selection.phase is not None:
        figures = {"elapsed_s": _elapsed_s(selection)}
    if whole := sampled.sampled_whole(selection):
        elapsed_s = figures["elapsed_s"]
        row = Row("", total_s=elapsed_s if isinstance(elapsed_s, float) else None)
        whole.fill(row)
        # An importer's own figures come first: it may know, say, that part of the time was paused.
        figures = {"cpu_s": row.cpu_s, **row.metrics, **figures}
    return figures


def _elapsed_s(selection: Selection) -> float | None:
    """An epoch's length, or the time in the selected steps; with several ranks, the slowest's."""
    in_steps = f"SELECT sum(total_ns) FROM named_steps WHERE {SELECTED} GROUP BY rank"
    in_epoch = f"""SELECT sum(end_ns - start_ns)
        FROM (SELECT *, NULL::TEXT AS phase FROM epochs JOIN tracks USING (track)) WHERE {SELECTED} GROUP BY rank"""
    return seconds(
        max((time_ns for (time_ns,) in selection.rows(in_epoch) or selection.rows(in_steps)), default=None)
    )


def _measured(selection: Selection, by: str) -> Table:
    notices = []
    if by == "step":
        rows = _step_rows(selection)
    elif by == "function":
        rows = _function_rows(selection)
    else:
        rows = _call_rows(selection, by)
        notices = _parallel_notices(selection) if rows and by != "thread" else []
        if by == "task" and not rows and (rows := _function_rows(selection)):
            notices = [
                Notice(
                    "functions-shown", "No ITT task was recorded, so the rows are sampled functions.", "info"
                )
            ]
    keys = dict.fromkeys(key for row in rows for key, value in row.metrics.items() if value is not None)
    source = selection.run.shown.infos[0].metric_source
    facts = {key for row in rows for key, value in row.metrics.items() if isinstance(value, str)}
    return Table(
        rows, [describe(key, "framework" if key in facts else source) for key in keys], notices=notices
    )


def _call_rows(selection: Selection, by: str) -> list[Row]:
    rows = call_rows(selection, CALL_GROUPINGS[by])
    samples = sampled.sampled_calls(selection, by)
    if by == "thread":
        rows = {key: Row(key[0], key[1]) for key in samples} | rows
        _name_threads(selection, rows)
    elif by == "module":
        _add_module_times(selection, rows)
    elif by == "shape":
        for (_, _, facts), row in rows.items():
            row.metrics |= msgspec.json.decode(facts)
    for key in samples.keys() & rows.keys():
        samples[key].fill(rows[key])
    if by == "thread":
        # A thread's CPU time also covers the time outside its tasks.
        for row in rows.values():
            row.metrics.pop("cores_used", None)
    main = "self_s" if by in ("op", "shape") else "total_s"
    return sorted(rows.values(), key=lambda row: (-(getattr(row, main) or 0), -(row.cpu_s or 0), row.name))


def _name_threads(selection: Selection, rows: dict[RowKey, Row]) -> None:
    threads = {
        str(track): (rank, tid) for track, rank, tid in selection.rows("SELECT track, rank, tid FROM tracks")
    }
    namesakes = Counter(key[:2] for key in rows)
    for key, row in rows.items():
        rank, tid = threads[key[2]]
        row.role = None
        if namesakes[key[:2]] > 1:
            row.name = f"{row.name} ({tid})"
        if len(selection.run.ranks) > 1:
            row.name = f"rank {rank}: {row.name}"
        if selection.phase is not None:
            # The thread's outermost task, its epoch, belongs to no phase.
            row.total_s = row.self_s


def _add_module_times(selection: Selection, rows: dict[RowKey, Row]) -> None:
    """A module's self time leaves out its submodules, but not its own ops."""
    own_ns = dict(
        selection.rows(
            f"""SELECT module, sum(self_ns) FROM named_calls
            WHERE module NOT NULL AND (part <> 'backward' OR role = 'module') AND {SELECTED} GROUP BY module"""
        )
    )
    for row in rows.values():
        row.self_s = seconds(own_ns.get(row.name))


def _function_rows(selection: Selection) -> list[Row]:
    rows = []
    for (function, library, _), samples in sampled.sampled_functions(selection).items():
        rows.append(Row(function, library or None))
        samples.fill(rows[-1])
    return sorted(rows, key=lambda row: (-(row.cpu_s or 0), -float(row.metrics["samples"] or 0), row.name))


def _step_rows(selection: Selection) -> list[Row]:
    samples = sampled.sampled_steps(selection)
    several_ranks = len(selection.run.ranks) > 1
    rows = []
    for step in selection.records(
        f"SELECT * FROM named_steps WHERE {SELECTED} ORDER BY total_ns DESC, start_ns"
    ):
        place = [f"rank {step['rank']}"] if several_ranks else []
        place += [] if step["epoch"] is None else [f"epoch {step['epoch']}"]
        place += ["unfinished"] if step["unfinished"] else []
        row = Row(f"{step['phase']} step {step['number']}", ", ".join(place) or None, count=1)
        row.total_s = seconds(step["total_ns"])
        row.slowest = SliceRef(step["begin_ns"], step["end_ns"], step["track"], step["depth"])
        row.metrics["wait_s"] = seconds(step["wait_ns"])
        if step["step"] in samples:
            samples[step["step"]].fill(row)
        rows.append(row)
    return rows


def _parallel_notices(selection: Selection) -> list[Notice]:
    [(threads,)] = selection.rows(
        f"SELECT count(DISTINCT (rank, pid, tid)) FROM named_calls WHERE NOT echoes AND kind <> 'async' AND {SELECTED}"
    )
    text = f"Times are added up over {threads} threads that may run side by side, so they can exceed the elapsed time."
    return [Notice("parallel-threads", text, "info")] if threads > 1 else []
