"""Compares selections without steps, such as two VTune reports, by their totals."""

from dataclasses import dataclass

from tb_itt_plugin.analysis.compare.result import (
    MOST_EXACT_CHANGES,
    Cause,
    Comparison,
    Difference,
    ExactChange,
    cause_id,
)
from tb_itt_plugin.analysis.tables import reports
from tb_itt_plugin.analysis.tables import table as tables
from tb_itt_plugin.analysis.tables.rows import CallerRow, Row, Table
from tb_itt_plugin.model.labels import Role
from tb_itt_plugin.model.notices import InputError, Notice
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs.selection import Selection

_MOST_CAUSES = 20
_UNCHANGED = 0.02
# Two runs of one program on an idle virtual machine have differed by nearly this much.
_BEYOND_NOISE = 0.3
_MEASURES = {"self_s": "self time", "total_s": "total time", "cpu_s": "CPU time"}

RowKey = tuple[str, str | None]
_Wholes = tuple[float | None, float | None, str]  # Before, after, and what they are.


@dataclass
class _Sum:
    role: Role | None
    time_s: float = 0
    count: int | None = 0


def compare_totals(before: Selection, after: Selection, notices: list[Notice]) -> Comparison:
    both = _tables(before, after)
    measure = next((key for key in _MEASURES if all(_has(table, key) for table in both)), None)
    with_domains = all(any(row.domain for row in table.rows) for table in both)
    old, new = (_sums(table, measure, with_domains) for table in both)
    nests = measure != "self_s" and any(
        each.role not in (None, Role.KERNEL) for each in (*old.values(), *new.values())
    )
    before_s, after_s, whole = _wholes(before, after, both, measure)
    if before_s is None and measure:
        before_s, after_s, whole = _around_all(old, new) if nests else _added_up(old, new)
    if before_s is None and not (old or new):
        raise InputError(
            f"{before.run.name} and {after.run.name} have no kind of time in common. Export both as the same "
            "kind of report, such as `vtune -report hotspots -group-by task -format csv`."
        )

    # A summary lists only its top rows, so a row that it lacks is unknown and not zero.
    partial = any(notice.code == "summary-only" for table in both for notice in table.notices)
    keys = [key for key in {**old, **new} if not partial or (key in old and key in new)]
    changes = sorted(
        (_cause(key, old.get(key), new.get(key)) for key in keys), key=lambda each: -abs(each.delta_s)
    )
    causes = [cause for cause in changes[:_MOST_CAUSES] if cause.delta_s]
    result = Comparison("inconclusive", None, before_s, after_s, None, causes, notices)
    result.total_delta_s = result.delta_s
    change = None if result.delta_pct is None else result.delta_pct / 100
    if change is not None and not _UNCHANGED < abs(change) < _BEYOND_NOISE:
        result.verdict = "unchanged" if abs(change) <= _UNCHANGED else "slower" if change > 0 else "faster"
    exact = [ExactChange(None, each.subject, each.exact) for each in changes if each.exact]
    result.exact = exact[:MOST_EXACT_CHANGES]
    rest_s = 0 if result.delta_s is None else result.delta_s - sum(each.delta_s for each in causes)
    if abs(rest_s) > 1e-9:
        subject = "everything else, less what nested tasks count twice" if nests else "everything else"
        causes.append(Cause("rest", "rest", rest_s, [subject]))

    compared = ([f"the whole by {whole}"] if whole else []) + (
        [f"rows by {_MEASURES[measure]}"] if measure else []
    )
    text = (
        f"There are no steps to compare, so these are totals ({', '.join(compared)}) and noise cannot be judged. "
        f"A change of less than {_BEYOND_NOISE:.0%} is called inconclusive. Check that both did the same work."
    )
    notices.append(Notice("noise-unknown", text))
    if nests and len(keys) > 1:
        text = "A task's time includes that of the tasks inside it, so one change can show in several rows."
        if before_s is None:
            text += (
                " They cannot be added up: for the whole time, put each result's summary beside its report."
            )
        notices.append(Notice("inclusive-metrics", text, "info"))
    if partial:
        text = "A summary lists only the rows that cost most, so only those in both are compared."
        notices.append(Notice("summary-only", text, "info"))
    return result


def _tables(before: Selection, after: Selection) -> list[Table]:
    """By task, unless only their functions have a name in common."""
    tried = []
    for by in ("task", "function"):
        tried.append([tables.table(before, by), tables.table(after, by)])
        old, new = ({row.name for row in table.rows} for table in tried[-1])
        if old & new:
            return tried[-1]
    return tried[0]


def _has(table: Table, measure: str) -> bool:
    return any(getattr(row, measure) is not None for row in table.rows)


def _sums(table: Table, measure: str | None, with_domains: bool) -> dict[RowKey, _Sum]:
    sums: dict[RowKey, _Sum] = {}
    for row in table.rows:
        if measure and (time_s := getattr(row, measure)) is not None and not isinstance(row, CallerRow):
            own = sums.setdefault((row.name, row.domain if with_domains else None), _Sum(row.role))
            own.time_s += time_s
            own.count = None if own.count is None or row.count is None else own.count + row.count
    return sums


def _wholes(before: Selection, after: Selection, both: list[Table], measure: str | None) -> _Wholes:
    """In the kind of time that the rows have, so that they add up to it."""
    kinds = {"cpu_s": "CPU time", "elapsed_s": "elapsed time"}
    for key in kinds if measure == "cpu_s" else reversed(kinds):
        old, new = (table.summary.get(key) for table in both)
        if isinstance(old, int | float) and isinstance(new, int | float):
            return old, new, kinds[key]
        if key == "cpu_s" and all(found := [_cpu_time_s(before), _cpu_time_s(after)]):
            return found[0], found[1], kinds[key]
    return None, None, ""


def _added_up(old: dict[RowKey, _Sum], new: dict[RowKey, _Sum]) -> _Wholes:
    before_s, after_s = (sum(each.time_s for each in side.values()) for side in (old, new))
    return before_s, after_s, "the sum of its rows"


def _around_all(old: dict[RowKey, _Sum], new: dict[RowKey, _Sum]) -> _Wholes:
    """A report does not say which task is inside which, so rows cannot be added up.

    The longest stands for the whole if it can hold the others: it is no op, and none of them changed by more.
    """
    longest = {max(side, key=lambda key: side[key].time_s) for side in (old, new)}
    key = longest.pop()
    if longest or old[key].role in (None, Role.OP, Role.PRIMITIVE, Role.KERNEL):
        return None, None, ""
    before_s, after_s = old[key].time_s, new[key].time_s
    most_s = abs(after_s - before_s) + _UNCHANGED * before_s
    if any(abs(new[own].time_s - (old[own].time_s if own in old else 0)) > most_s for own in new):
        return None, None, ""
    return before_s, after_s, "its longest task, which is taken to hold the others"


def _cpu_time_s(selection: Selection) -> float | None:
    found = reports.disjoint_rows(selection.run.reports)
    rows: list[Row] = found[1] if found and found[0] != "call tree" else []
    return sum(row.cpu_s or 0 for row in rows) or None


def _cause(key: RowKey, old: _Sum | None, new: _Sum | None) -> Cause:
    role = (new or old or _Sum(None)).role
    remark = "" if old and new else ", which is new" if new else ", which is gone"
    old, new = (
        old or _Sum(role, count=0 if new and new.count else None),
        new or _Sum(role, count=0 if old and old.count else None),
    )
    cause = Cause(cause_id(key), "code", new.time_s - old.time_s, ["", key[0]])
    cause.name, cause.role, cause.before_s, cause.after_s = key[0], role, old.time_s, new.time_s
    cause.category = "op"
    cause.module = key[0] if role == "module" else None
    if old.count is not None and new.count is not None and old.count != new.count:
        cause.exact = [Difference("Calls", old.count, new.count, "count")]
        remark = remark or f", called {new.count:,} times instead of {old.count:,}"
    if old.count or new.count:
        old_s, new_s = (each.time_s / each.count if each.count else None for each in (old, new))
        cause.timings = [Difference("Time a call", old_s, new_s, "s")]
        remark += (
            f", at {quantity(new_s, 's')} a call instead of {quantity(old_s, 's')}" if old_s and new_s else ""
        )
    cause.remark = [remark]
    return cause
