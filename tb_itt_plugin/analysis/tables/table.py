"""The table of a selection, by any grouping and from any kind of input."""

from collections import Counter
from dataclasses import replace
from functools import lru_cache

from tb_itt_plugin.analysis.tables import module_times, reports
from tb_itt_plugin.analysis.tables.bounds import add_bounds
from tb_itt_plugin.analysis.tables.op_work import add_work, creation_notices
from tb_itt_plugin.analysis.tables.outside_steps import add_outside_steps, outside_notices
from tb_itt_plugin.analysis.tables.python_functions import python_rows
from tb_itt_plugin.analysis.tables.reports.cores import without_aliases
from tb_itt_plugin.analysis.tables.rows import GROUPINGS, Grouping, Row, Table
from tb_itt_plugin.analysis.tables.sampled import SampleMetrics, set_cpu_time, undecoded_notices
from tb_itt_plugin.analysis.tables.shape_coverage import coverage_notices, state_text
from tb_itt_plugin.model.machine import most_cores
from tb_itt_plugin.model.metrics.catalogue import METRICS
from tb_itt_plugin.model.metrics.descriptions import describe
from tb_itt_plugin.model.notices import InputError, Notice
from tb_itt_plugin.model.shapes import fact_text
from tb_itt_plugin.model.text.quantities import counted, quantity
from tb_itt_plugin.runs import calls, steps
from tb_itt_plugin.runs.calls import samples
from tb_itt_plugin.runs.calls.groupings import RowKey, measured_groupings
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps import inputs
from tb_itt_plugin.runs.steps.clocks import clock_totals, clocked_s
from tb_itt_plugin.runs.timeline.tracks import tracks_by_id
from tb_itt_plugin.store.remembering import RESULTS, TABLES

_HOW_TO_GET = {
    "task": "No task was recorded here.",
    "op": "No op was recorded here. With every=N, only one step in N has ops.",
    "scope": "No scope was recorded here. Mark parts of your code with tb_itt.scope(name).",
    "module": "No module was recorded here. Pass model= to tb_itt.profile.",
    "shape": "No input shapes were recorded here. They need steps with op detail or, in a trace, record_shapes=True.",
    "python": "No Python stack was sampled here. Select more, or raise python_hz.",
    "function": "There are no CPU samples here, so functions are unknown.",
    "thread": "This input does not tell threads apart.",
    "step": "No step was recorded here. Loop over prof.steps(loader, phase).",
}


@RESULTS
def table(selection: Selection, by: str = "task") -> Table:
    if by == "memory":
        from tb_itt_plugin.analysis.tables.tensor_rows import tensor_table

        return tensor_table(selection)
    if by not in GROUPINGS:
        raise InputError(f"Rows cannot be grouped by '{by}'. Choose from {', '.join(GROUPINGS)}, memory.")
    run = selection.run
    result = _measured(selection, by)
    if run.reports and selection.is_whole_run:
        if not result.rows:
            result = reports.report_table(run.reports, by) or result
        elif by in ("task", "op", "scope", "module", "function"):
            result = reports.with_report_metrics(result, run.reports, by)
    result.notices += _step_notices(selection, by)
    if not (result.rows or result.notices):
        result.notices.append(Notice("no-rows", _HOW_TO_GET[by], "info"))
    result.steps, result.steps_with_ops = steps.step_counts(selection)
    result.summary = result.summary | summary(selection)
    result.notices += undecoded_notices(result)
    shown = [key for key, value in without_aliases(result.summary).items() if value is not None]
    estimated = ("user_s", "kernel_s") if "kernel_pct" in shown else ()
    columns = (describe(key, run.metric_source) for key in shown)
    result.summary_columns = [
        replace(each, source="estimated") if each.key in estimated else each for each in columns
    ]
    return result


def groupings(run: Run) -> list[Grouping]:
    """Those that give rows."""
    found = measured_groupings(run)
    found |= {"task"} if "function" in found else set()
    return [by for by in GROUPINGS if by in found or reports.has_rows(run.reports, by)]


def elapsed_s(selection: Selection) -> float | None:
    if selection.epoch is not None or selection.phase is not None:
        return steps.elapsed_s(selection)
    whole_s = selection.run.summary["elapsed_s"]
    return None if isinstance(whole_s, str) else whole_s


@RESULTS
def summary(selection: Selection) -> dict[str, float | str | None]:
    narrowed = selection.epoch is not None or selection.phase is not None
    figures = {"elapsed_s": elapsed_s(selection)} | ({} if narrowed else selection.run.summary)
    row, metrics = Row(""), SampleMetrics(selection)
    measured: dict[str, float | str | None] = dict(clock_totals(selection))
    if rate := inputs.samples_per_s(selection):
        measured["samples_per_s"] = rate
    if metrics.whole.samples:
        metrics.fill(row, metrics.whole, elapsed_s(selection), most_cores(selection.machines))
    if row.cpu_s is None and "cpu_s" in measured:
        measured["steps_s"] = clocked_s(selection)
    elif metrics.whole.samples:
        # The clocks are read only in steps, and the samples cover the time around them too.
        clocked = [key for key in ("user_s", "kernel_s") if key in measured]
        split = {}
        if row.cpu_s is not None and (kernel_pct := row.metrics.get("kernel_pct")) is not None:
            kernel_s = row.cpu_s * float(kernel_pct) / 100
            split = {"user_s": row.cpu_s - kernel_s, "kernel_s": kernel_s}
        measured |= {"cpu_s": row.cpu_s, **row.metrics} | {key: split.get(key) for key in clocked}
    # VTune's own figures come first, since it knows what was paused. Beside a recording, they only add to it.
    if selection.run.metric_source != "vtune":
        figures = {key: value for key, value in figures.items() if measured.get(key) is None}
    return measured | figures


def _measured(selection: Selection, by: str) -> Table:
    notices: list[Notice] = []
    headings = []
    if by == "step":
        rows = _step_rows(selection)
    elif by == "python":
        rows, notices = python_rows(selection)
    elif by == "function":
        rows = function_rows(selection)
    else:
        rows = _call_rows(selection, by)
        notices = _parallel_notices(selection) + _slowed_notices(selection) if rows and by != "thread" else []
        if by == "module" and rows:
            notices += module_times.add_module_times(selection, rows)
            headings = module_times.HEADINGS
        if by == "shape" and rows:
            notices[:0] = coverage_notices(selection)
        notices += outside_notices(selection) if rows and by != "thread" else []
        if any("reorder_s" in row.metrics for row in rows):
            notices += creation_notices(selection)
        if by == "task" and not rows and (rows := function_rows(selection)):
            notices = [
                Notice(
                    "functions-shown", "No ITT task was recorded, so the rows are sampled functions.", "info"
                )
            ]
    keys = dict.fromkeys(key for row in rows for key, value in row.metrics.items() if value is not None)
    keys.pop(module_times.FORWARD, None)
    source = selection.run.metric_source
    columns = [describe(key, source) for key in dict.fromkeys([*METRICS, *keys]) if key in keys]
    if by == "step" and "user_s" in keys:
        columns = [replace(each, source="clocks") if each.key == "cores_used" else each for each in columns]
    return Table(rows, columns, notices=notices, headings=headings)


def _call_rows(selection: Selection, by: str) -> list[Row]:
    rows = calls.call_times(selection, by, Row)
    sampled = samples.sampled_calls(selection, by)
    if by == "thread":
        rows = dict(sorted(({key: Row(key.name, key.domain) for key in sampled} | rows).items()))
        _name_threads(selection, rows)
    elif by == "shape":
        for key, row in rows.items():
            row.metrics |= _fact_texts(key)
    if by != "thread":
        add_work(selection, by, rows)
        add_outside_steps(selection, by, rows)
    if sampled:
        metrics, cores = SampleMetrics(selection), _cores_by_rank(selection.run)
        # A thread's CPU time also covers the time outside its tasks.
        walls_s = {} if by == "thread" else samples.sampled_wall_s(selection, by)
        hotspots = samples.hottest_functions(selection, by) if by in ("op", "shape") else {}
        for key, row in rows.items():
            by_rank = walls_s.get(key, {})
            wall_s = sum(by_rank.values())
            mean_cores = sum(cores[rank] * own_s / wall_s for rank, own_s in by_rank.items() if own_s)
            metrics.fill(row, sampled.get(key), wall_s, mean_cores)
            if "spin_pct" in row.metrics and key in hotspots:
                row.metrics["hotspot"] = hotspots[key]
    if by != "thread":
        add_bounds(selection, by, rows, sampled)
    main = "self_s" if by in ("op", "shape") else "total_s"
    return sorted(rows.values(), key=lambda row: (-(getattr(row, main) or 0), -(row.cpu_s or 0), row.name))


@lru_cache(10_000)
def _fact_texts(key: RowKey) -> dict[str, str]:
    return {name: fact_text(fact) for name, fact in key.facts.items()}


@TABLES
def _cores_by_rank(run: Run) -> dict[int, float]:
    return {rank: most_cores(Selection(run, rank=rank).machines) for rank in run.ranks}


def _name_threads(selection: Selection, rows: dict[RowKey, Row]) -> None:
    tracks = tracks_by_id(selection.run)
    namesakes = Counter(key[:2] for key in rows)
    for key, row in rows.items():
        track = tracks[key.track]
        row.role = None
        if namesakes[key[:2]] > 1:
            row.name = f"{row.name} ({track.tid})"
        if len(selection.run.ranks) > 1:
            row.name = f"rank {track.rank}: {row.name}"
        if selection.phase is not None:
            # The thread's outermost task, its epoch, belongs to no phase.
            row.total_s = row.self_s


def function_rows(selection: Selection, task: str | None = None, most: int | None = None) -> list[Row]:
    rows, metrics = [], SampleMetrics(selection)
    callers = {} if task else samples.main_callers(selection)
    for (function, library, _), totals in samples.sampled_functions(selection, task, most).items():
        rows.append(Row(function, library or None))
        metrics.fill(rows[-1], totals)
        if (function, library) in callers:
            rows[-1].metrics["caller"] = callers[function, library]
    return sorted(rows, key=lambda row: (-(row.cpu_s or 0), -float(row.metrics["samples"] or 0), row.name))[
        :most
    ]


def _step_rows(selection: Selection) -> list[Row]:
    sampled, metrics = samples.sampled_steps(selection), SampleMetrics(selection)
    cores = _cores_by_rank(selection.run)
    several_ranks = len(selection.run.ranks) > 1
    sizes, given = inputs.step_sizes(selection), inputs.all_inputs(selection.run)
    input_of = dict(zip(sizes["step"].tolist(), sizes["input"].tolist(), strict=True))
    states = {own.step: own.state for own in inputs.step_shapes(selection)}
    rows = []
    for step in steps.slowest_steps(selection):
        place = [f"rank {step.rank}"] if several_ranks else []
        place += [] if step.epoch is None else [f"epoch {step.epoch}"]
        flags = {"unfinished": step.unfinished, "described": step.is_described, "compiled": step.compile_ns}
        place += [flag for flag, holds in flags.items() if holds]
        row = Row(f"{step.phase} step {step.number}", ", ".join(place) or None, count=1)
        row.total_s, row.slowest, row.metrics["wait_s"] = step.total_s, step.own_slice, step.wait_s
        row.metrics["gap_s"] = step.gap_s
        if step.step in sampled:
            metrics.fill(row, sampled[step.step], row.total_s, cores[step.rank])
        row.metrics |= {key: value for key, value in step.readings.items() if value is not None}
        if compile_s := (step.compile_ns or 0) / 1e9:
            row.metrics["compile_s"] = compile_s
        if step.cpu_s is not None and step.total_s:
            set_cpu_time(row, step.cpu_s, step.total_s + compile_s)
        if (own := input_of[step.step]) >= 0:
            row.metrics |= {
                "batch_size": given[own].batch_size,
                "input_shapes": fact_text(given[own].shapes) or None,
            }
        if step.step in states:
            row.metrics["op_shapes"] = state_text(states[step.step])
        rows.append(row)
    return rows


def _step_notices(selection: Selection, by: str) -> list[Notice]:
    """For a selection of one step."""
    if selection.step is None:
        return []
    chosen, name = steps.slowest_steps(selection), f"The {selection.phase} step {selection.step}"
    texts = {}
    if any(step.is_described for step in chosen):
        texts["described-steps"] = f"{name} was described: noting its shapes made it slower than it would be."
    if compile_ns := max(step.compile_ns or 0 for step in chosen):
        texts["compiling-step"] = (
            f"{name} spent {quantity(compile_ns / 1e9, 's')} in torch.compile, beside its time."
        )
    if by == "function":
        texts["no-step-samples"] = (
            "Native functions are kept by epoch and phase, and not by step. Choose no step."
        )
    elif by != "step" and not steps.step_counts(selection)[1]:
        texts["step-without-ops"] = (
            f"{name} has no op detail, so its ops, modules and shapes are unknown. every=1 records them in all steps."
        )
    return [Notice(code, text, "info") for code, text in texts.items()]


def _slowed_notices(selection: Selection) -> list[Notice]:
    described = steps.described_steps(selection) if selection.step is None else None
    if not described or described.excess_ns < 0.05 * described.all_ns:
        return []
    text = (
        f"Up to {described.excess_ns / described.all_ns:.0%} of the total and self times is warm-up and the cost of "
        f"learning shapes, in {counted(described.count, 'step')}. Means, percentiles and rates leave those "
        "steps out. A longer run makes it less."
    )
    return [Notice("described-steps", text, "info")]


def _parallel_notices(selection: Selection) -> list[Notice]:
    threads = calls.calling_threads(selection)
    text = f"Times are added up over {threads} threads that may run side by side, so they can exceed the elapsed time."
    return [Notice("parallel-threads", text, "info")] if threads > 1 else []
