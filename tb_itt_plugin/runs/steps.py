"""A run's steps and epochs."""

from dataclasses import dataclass

from tb_itt_plugin.model.columns import Columns
from tb_itt_plugin.model.metrics import STEP_READINGS
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import ON_RANK, SELECTED, Selection

# Epochs that were inferred have no task, but they have steps.
_EPOCHS = """(
    SELECT epoch, NULL::TEXT AS phase, rank, start_ns, end_ns FROM epochs JOIN tracks USING (track)
    UNION ALL SELECT epoch, phase, rank, start_ns, end_ns FROM named_steps
)"""


@dataclass(frozen=True)
class Step:
    """It starts with its wait, and its own slice begins after that."""

    step: int  # Its id.
    number: int  # From 0 within a phase and rank, over all epochs.
    rank: int
    epoch: int | None
    phase: str
    track: int
    depth: int
    begin_ns: int
    end_ns: int
    total_ns: int  # Without compiling.
    wait_ns: int | None
    compile_ns: int | None
    unfinished: bool
    readings: dict[str, float | None]


@dataclass(frozen=True)
class Period:
    epoch: int | None
    phase: str | None


@dataclass(frozen=True)
class EpochSpan(Span):
    epoch: int


@dataclass(frozen=True)
class DescribedSteps:
    """Among the steps with op detail."""

    count: int
    excess_ns: float  # Over the usual step of their phase and rank.
    all_ns: int  # In all steps with op detail.


def selected_steps(selection: Selection, *columns: str) -> Columns:
    """In time order, with the given columns of `named_steps` in views.sql, or with all."""
    return selection.columns(
        f"SELECT {', '.join(columns) or '*'} FROM named_steps WHERE {SELECTED} ORDER BY start_ns, rank"
    )


def slowest_steps(selection: Selection) -> list[Step]:
    """All of them, the slowest first."""
    return selection.query(
        Step,
        f"""SELECT *, struct_pack({", ".join(STEP_READINGS)}) AS readings
        FROM named_steps WHERE {SELECTED} ORDER BY total_ns DESC, start_ns""",
    )


def step_counts(selection: Selection, span: Span | None = None) -> tuple[int, int]:
    """How many steps there are, or how many touch a span, and how many of those have op detail."""
    touching = "start_ns < $end_ns AND end_ns > $start_ns" if span else "true"
    [(steps, with_ops)] = selection.rows(
        f"SELECT count(*), count(*) FILTER (has_ops) FROM named_steps WHERE {SELECTED} AND {touching}",
        **(vars(span) if span else {}),
    )
    return steps, with_ops


def step_at(selection: Selection, time_ns: int) -> int | None:
    """The number of the innermost step that holds a moment."""
    number: int | None = selection.rows(
        f"SELECT arg_max(number, start_ns) FROM named_steps WHERE {SELECTED} AND $at BETWEEN start_ns AND end_ns",
        at=time_ns,
    )[0][0]
    return number


def clock_totals(selection: Selection) -> dict[str, float]:
    """What the processes' clocks read over the steps, by metric. What was not measured is absent."""
    [totals] = selection.records(
        f"""SELECT sum(user_s) AS user_s, sum(kernel_s) AS kernel_s, sum(user_s + kernel_s) AS cpu_s,
            sum(user_s + kernel_s) / nullif(sum(total_ns + coalesce(compile_ns, 0)) FILTER (user_s NOT NULL) / 1e9, 0)
                * count(DISTINCT rank) AS cores_used,
            sum(compile_ns) / 1e9 AS compile_s
        FROM named_steps WHERE {SELECTED}"""
    )
    return {key: value for key, value in totals.items() if value is not None}


def described_steps(selection: Selection) -> DescribedSteps | None:
    found = selection.query(
        DescribedSteps,
        f"""WITH own AS (
            SELECT *, median(total_ns) FILTER (NOT is_described) OVER (PARTITION BY rank, phase) AS usual_ns
            FROM named_steps WHERE has_ops AND {SELECTED}
        )
        SELECT count(*) FILTER (is_described) AS count, sum(total_ns) AS all_ns,
               sum(total_ns - coalesce(usual_ns, 0)) FILTER (is_described) AS excess_ns
        FROM own HAVING bool_or(is_described)""",
    )
    return found[0] if found else None


def elapsed_ns(selection: Selection) -> int | None:
    """An epoch's length, or the time in the selected steps; with several ranks, the slowest's."""
    in_steps = f"SELECT sum(total_ns) FROM named_steps WHERE {SELECTED} GROUP BY rank"
    in_epoch = f"""SELECT sum(end_ns - start_ns)
        FROM (SELECT *, NULL::TEXT AS phase FROM epochs JOIN tracks USING (track)) WHERE {SELECTED} GROUP BY rank"""
    return max((time_ns for (time_ns,) in selection.rows(in_epoch) or selection.rows(in_steps)), default=None)


def selected_span(selection: Selection) -> Span:
    """That of the selected epoch and phase, or else the whole run."""
    if selection.epoch is not None or selection.phase is not None:
        [(start_ns, end_ns)] = selection.rows(
            f"SELECT min(start_ns), max(end_ns) FROM {_EPOCHS} WHERE {SELECTED}"
        )
        if start_ns is not None:
            return Span(start_ns, end_ns)
    return Span(0, selection.run.duration_ns)


def epoch_spans(selection: Selection) -> list[EpochSpan]:
    """Of the selected rank, in time order."""
    return selection.query(
        EpochSpan,
        f"""SELECT epoch, min(start_ns) AS start_ns, max(end_ns) AS end_ns FROM {_EPOCHS}
        WHERE epoch NOT NULL AND {ON_RANK} GROUP BY epoch ORDER BY start_ns""",
    )


def periods(run: Run) -> list[Period]:
    """Indexed by a slice's `period`."""
    return run.query(Period, "SELECT epoch, phase FROM periods ORDER BY period")
