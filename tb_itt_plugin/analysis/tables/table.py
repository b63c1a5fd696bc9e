"""The table of a selection, by any grouping and from any kind of input."""

from collections import Counter
from dataclasses import replace

import msgspec

from tb_itt_plugin.analysis.tables import reports, sampled
from tb_itt_plugin.analysis.tables.call_rows import RowKey, call_rows
from tb_itt_plugin.analysis.tables.groupings import CALL_GROUPINGS
from tb_itt_plugin.analysis.tables.op_work import add_work
from tb_itt_plugin.analysis.tables.rows import GROUPINGS, Row, Table, seconds
from tb_itt_plugin.model.metrics import METRICS, STEP_READINGS, describe
from tb_itt_plugin.model.notices import InputError, Notice
from tb_itt_plugin.model.spans import SliceRef
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import SELECTED, Selection

_HOW_TO_GET = {
    "task": "No task was recorded here.",
    "op": "No op was recorded here. With every=N, only one step in N has ops.",
    "scope": "No scope was recorded here. Mark parts of your code with tb_itt.scope(name).",
    "module": "No module was recorded here. Pass model= to tb_itt.profile.",
    "shape": "No input shapes were recorded here. They need steps with op detail or, in a trace, record_shapes=True.",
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
    sources = {by: f"summed_calls WHERE {grouping.where}" for by, grouping in CALL_GROUPINGS.items()}
    sources |= {"function": "run_samples", "step": "steps", "thread": "tracks"}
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
    row, sampler = Row(""), sampled.Sampler(selection)
    [clocks] = selection.records(
        f"""SELECT sum(user_s) AS user_s, sum(kernel_s) AS kernel_s, sum(user_s + kernel_s) AS cpu_s,
            sum(user_s + kernel_s) / nullif(sum(total_ns + coalesce(compile_ns, 0)) FILTER (user_s NOT NULL) / 1e9, 0)
                * count(DISTINCT rank) AS cores_used,
            sum(compile_ns) / 1e9 AS compile_s
        FROM named_steps WHERE {SELECTED}"""
    )
    measured = {key: value for key, value in clocks.items() if value is not None}
    if sampler.whole.samples:
        elapsed_s = figures["elapsed_s"]
        sampler.fill(row, sampler.whole, elapsed_s if isinstance(elapsed_s, float) else None)
        measured |= {"cpu_s": row.cpu_s, **row.metrics}
    # An importer's own figures come first: it may know, say, that part of the time was paused.
    return measured | figures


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
        rows = function_rows(selection)
    else:
        rows = _call_rows(selection, by)
        notices = _parallel_notices(selection) + _slowed_notices(selection) if rows and by != "thread" else []
        if by == "task" and not rows and (rows := function_rows(selection)):
            notices = [
                Notice(
                    "functions-shown", "No ITT task was recorded, so the rows are sampled functions.", "info"
                )
            ]
    keys = dict.fromkeys(key for row in rows for key, value in row.metrics.items() if value is not None)
    source = selection.run.shown.infos[0].metric_source
    columns = [describe(key, source) for key in dict.fromkeys([*METRICS, *keys]) if key in keys]
    if by == "step" and "user_s" in keys:
        columns = [replace(each, source="clocks") if each.key == "cores_used" else each for each in columns]
    return Table(rows, columns, notices=notices)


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
    if by != "thread":
        add_work(selection, by, rows)
    if samples:
        sampler = sampled.Sampler(selection)
        # A thread's CPU time also covers the time outside its tasks.
        walls_s = {} if by == "thread" else sampled.sampled_wall_s(selection, by)
        hotspots = sampled.hottest_functions(selection, by) if by in ("op", "shape") else {}
        for key, row in rows.items():
            sampler.fill(row, samples.get(key), walls_s.get(key))
            if "spin_pct" in row.metrics and key in hotspots:
                row.metrics["hotspot"] = hotspots[key]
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
            f"""SELECT module, sum(self_ns) FROM {selection.rollup}_calls
            WHERE module NOT NULL AND (part <> 'backward' OR role = 'module') AND {SELECTED} GROUP BY module"""
        )
    )
    for row in rows.values():
        row.self_s = seconds(own_ns.get(row.name))


def function_rows(selection: Selection, task: str | None = None) -> list[Row]:
    rows, sampler = [], sampled.Sampler(selection)
    callers = {} if task else sampled.main_callers(selection)
    for (function, library, _), samples in sampled.sampled_functions(selection, task).items():
        rows.append(Row(function, library or None))
        sampler.fill(rows[-1], samples, None)
        if (function, library) in callers:
            rows[-1].metrics["caller"] = callers[function, library]
    return sorted(rows, key=lambda row: (-(row.cpu_s or 0), -float(row.metrics["samples"] or 0), row.name))


def _step_rows(selection: Selection) -> list[Row]:
    samples, sampler = sampled.sampled_steps(selection), sampled.Sampler(selection)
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
            sampler.fill(row, samples[step["step"]], row.total_s)
        row.metrics |= {key: step[key] for key in STEP_READINGS if step[key] is not None}
        if step["compile_ns"]:
            row.metrics["compile_s"] = seconds(step["compile_ns"])
        if step["user_s"] is not None and step["kernel_s"] is not None and row.total_s:
            row.cpu_s = step["user_s"] + step["kernel_s"]
            row.metrics["cores_used"] = row.cpu_s / (row.total_s + (step["compile_ns"] or 0) / 1e9)
        rows.append(row)
    return rows


def _slowed_notices(selection: Selection) -> list[Notice]:
    [(described, excess_ns, total_ns)] = selection.rows(
        f"""WITH own AS (
            SELECT *, median(total_ns) FILTER (NOT is_described) OVER (PARTITION BY rank, phase) AS usual_ns
            FROM named_steps WHERE has_ops AND {SELECTED}
        )
        SELECT count(*) FILTER (is_described), sum(total_ns - coalesce(usual_ns, 0)) FILTER (is_described),
               sum(total_ns)
        FROM own"""
    )
    if not described or excess_ns < 0.05 * total_ns:
        return []
    text = (
        f"Up to {excess_ns / total_ns:.0%} of the total and self times is warm-up and the cost of learning shapes, in "
        f"{described} step(s). Means, percentiles and rates leave those steps out. A longer run makes it less."
    )
    return [Notice("described-steps", text, "info")]


def _parallel_notices(selection: Selection) -> list[Notice]:
    [(threads,)] = selection.rows(
        f"""SELECT count(DISTINCT (rank, pid, tid)) FROM {selection.rollup}_calls
        WHERE NOT echoes AND kind <> 'async' AND {SELECTED}"""
    )
    text = f"Times are added up over {threads} threads that may run side by side, so they can exceed the elapsed time."
    return [Notice("parallel-threads", text, "info")] if threads > 1 else []
