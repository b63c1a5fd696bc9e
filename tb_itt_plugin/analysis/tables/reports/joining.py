"""Joins reports that have the same grouping, row by row, losing no row and no figure."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from tb_itt_plugin.analysis.tables.rows import Row
from tb_itt_plugin.model.metrics.catalogue import METRICS, TOP_DOWN_KEYS
from tb_itt_plugin.model.notices import Notice

Part = tuple[list[Row], dict[str, str]]  # A report's rows, and the heading of each metric.

_FIELD_HEADINGS = {"count": "Task Count", "total_s": "Task Time", "cpu_s": "CPU Time"}
# Columns that tell apart rows of one name.
_IDENTITIES = ("Module", "Source Line", "Start Address", "TID", "Thread", "Process", "Task Type", "Assembly")
# More namesakes than this pair in the order of their cost, as comparing each with each would take minutes.
_MOST_COMPARED = 100
# Text reports round to three decimals.
_ROUNDING = 0.00051


@dataclass
class Joined:
    rows: list[Row]
    headings: dict[str, str]
    notices: list[Notice] = field(default_factory=list)


def join(parts: Sequence[Part]) -> Joined:
    """Counts and times are those of the report with most rows. The rows that are passed in are changed."""
    (rows, headings), *others = sorted(parts, key=lambda part: (-len(part[0]), -len(part[1])))
    joined = Joined(list(rows), dict(headings))
    for number, (other_rows, other_headings) in enumerate(others, 2):
        pairs = paired(joined.rows, other_rows)
        example = disagreement(pairs, tuple(_FIELD_HEADINGS), tolerance=0.01)
        if example or (other_rows and not pairs):
            joined.notices.append(_different_results(_kind(headings), _kind(other_headings), number, example))
        # A top-down tree should come from one report, so a whole one replaces a memory report's branch of it.
        whole_tree = "retiring_pct" in other_headings and "retiring_pct" not in joined.headings
        joined.headings = joined.headings | other_headings | joined.headings
        for row, other in pairs:
            _merge(row, other, number, TOP_DOWN_KEYS if whole_tree else (), joined.headings)
        matched = {id(other) for _, other in pairs}
        joined.rows += [row for row in other_rows if id(row) not in matched]
    return joined


def paired(rows: list[Row], others: list[Row]) -> list[tuple[Row, Row]]:
    """Rows of one name pair off by domain where both have one, and otherwise by their cost."""
    # Thousands of rows can share a name, as a file's source lines do, so what all rows have narrows it.
    shared = [key for key in _IDENTITIES if all(row.metrics.get(key) is not None for row in (*rows, *others))]
    by_name: dict[object, tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
    for side, members in enumerate((rows, others)):
        for row in sorted(members, key=lambda row: -_size(row)):
            by_name[row.name, *(row.metrics[key] for key in shared)][side].append(row)
    pairs = []
    for ours, theirs in by_name.values():
        by_rank = len(ours) == len(theirs) or max(len(ours), len(theirs)) > _MOST_COMPARED
        fewer, more = (ours, list(theirs)) if len(ours) <= len(theirs) else (theirs, list(ours))
        for row in fewer:
            candidates = (at for at, other in enumerate(more) if _compatible(row, other))
            if by_rank:
                found = next(candidates, None)
            else:
                found = min(candidates, key=lambda at: abs(_size(more[at]) - _size(row)), default=None)
            if found is not None:
                pairs.append((row, more.pop(found)) if fewer is ours else (more.pop(found), row))
    return pairs


def _size(row: Row) -> float:
    return row.total_s or row.cpu_s or 0


def _compatible(row: Row, other: Row) -> bool:
    facts = [(row.domain, other.domain), *((row.metrics.get(k), other.metrics.get(k)) for k in _IDENTITIES)]
    return all(ours is None or theirs is None or ours == theirs for ours, theirs in facts)


def disagreement(pairs: list[tuple[Row, Row]], fields: tuple[str, ...], tolerance: float) -> str | None:
    """An example for the user, if the costliest row or most rows have different totals on the two sides."""
    examples: list[str | None] = []
    for row, other in sorted(pairs, key=lambda pair: -_size(pair[0])):
        figures = [(_FIELD_HEADINGS[name], getattr(row, name), getattr(other, name)) for name in fields]
        figures.append(("Clockticks", row.metrics.get("cycles"), other.metrics.get("cycles")))
        comparable = [figure for figure in figures if None not in figure]
        if comparable:
            differences = (
                f"“{row.name[:60]}” has {heading} {ours:g} in one and {theirs:g} in the other"
                for heading, ours, theirs in comparable
                if not math.isclose(ours, theirs, rel_tol=tolerance, abs_tol=_ROUNDING)
            )
            examples.append(next(differences, None))
    found = [example for example in examples if example]
    return found[0] if found and (examples[0] or len(found) > len(examples) / 2) else None


def _merge(row: Row, other: Row, number: int, replaced: tuple[str, ...], headings: dict[str, str]) -> None:
    def set_aside(heading: str, value: float | str | None, report: int) -> None:
        key = f"{heading} (report {report})"
        row.metrics[key] = value
        headings[key] = heading

    if row.domain is None and other.domain is not None:
        row.domain, row.role = other.domain, other.role
    row.mean_s = other.mean_s if row.total_s is None else row.mean_s
    for name, heading in _FIELD_HEADINGS.items():
        ours, theirs = getattr(row, name), getattr(other, name)
        if ours is None:
            setattr(row, name, theirs)
        elif _differ(ours, theirs):
            set_aside(heading, theirs, number)
    for key, theirs in other.metrics.items():
        ours = row.metrics.get(key)
        if ours is None:
            row.metrics[key] = theirs
        elif _differ(ours, theirs):
            heading = _short_heading(key, headings[key])
            if key in replaced:
                row.metrics[key] = theirs
                set_aside(heading, ours, 1)
            else:
                set_aside(heading, theirs, number)


def _short_heading(key: str, heading: str) -> str:
    if key not in METRICS:
        return heading
    return METRICS[key].label + ("(%)" if METRICS[key].unit == "%" else "")


def _differ(ours: float | str, theirs: float | str | None) -> bool:
    if isinstance(ours, str) or isinstance(theirs, str):
        return theirs is not None and ours != theirs
    return theirs is not None and not math.isclose(ours, theirs, abs_tol=_ROUNDING)


def _kind(headings: dict[str, str]) -> str:
    if any(heading.startswith("Hardware Event Count") for heading in headings):
        return "hardware events"
    if "retiring_pct" in headings:
        return "microarchitecture"
    return "memory access" if "memory_bound_pct" in headings else "hotspots"


def _different_results(first: str, other: str, number: int, example: str | None) -> Notice:
    return Notice(
        "different-results",
        f"Report 1 ({first}) and report {number} ({other}) are of different results: "
        f"{example or 'they have no row in common'}. Calls and times are report 1's wherever it has the "
        f"row. Shares and ratios carry over between runs of one program, but report {number}'s counts are "
        "of its own run. To compare results, give each a run folder.",
    )
