"""A comparison as tables, and as Markdown for a pull request."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from tb_itt_plugin.analysis.compare.headline import signed_seconds
from tb_itt_plugin.analysis.compare.result import Cause, Comparison, Difference, RichText
from tb_itt_plugin.export.text.diff_link import ProofLink
from tb_itt_plugin.export.text.markdown import code, code_in_cell, escaped, notice_lines
from tb_itt_plugin.model.text.quantities import quantity

_EXACT_CHANGES_SHOWN = 10


class Table(NamedTuple):
    headings: list[str]
    is_text: list[bool]
    rows: list[list[RichText]]
    footnote: str = ""


def markdown(result: Comparison, link: ProofLink | None) -> Iterator[str]:
    yield f"**{result.verdict.capitalize()}.** {_markdown(result.headline, code)}"
    if result.memory_text:
        yield f"\n{result.memory_text}"
    for table in tables(result):
        yield f"\n| {' | '.join(table.headings)} |"
        yield f"|{'|'.join(':--' if is_text else '--:' for is_text in table.is_text)}|"
        for row in table.rows:
            yield f"| {' | '.join(_markdown(cell, code_in_cell) for cell in row)} |"
        if table.footnote:
            yield f"\n{table.footnote}"
    yield from notice_lines(result.notices)
    if link:
        yield f"\nWith {code(link.command)} running, [open this comparison]({link.address})."


def tables(result: Comparison) -> list[Table]:
    exact = [
        [change.subject, [change.phase or "-"], *_cells(difference)]
        for change in result.exact[:_EXACT_CHANGES_SHOWN]
        for difference in change.differences
    ]
    left_out = len(result.exact) - _EXACT_CHANGES_SHOWN
    footnote = f"{left_out:,} more are in the Compare view." if left_out > 0 else ""
    found = [
        _waterfall(result),
        Table(["Exact change", "Phase", "What", "Before", "After"], [True] * 5, exact, footnote),
        Table(["Set-up", "Before", "After"], [True] * 3, list(map(_cells, result.setup))),
        Table(["Hardware", "Before", "After"], [True, False, False], list(map(_cells, result.hardware))),
    ]
    return [table for table in found if table.rows]


def _waterfall(result: Comparison) -> Table:
    has_intervals = result.interval_s is not None

    def figures(of: Cause | Comparison) -> list[RichText]:
        delta = "-" if of.delta_s is None else signed_seconds(of.delta_s)
        interval = [" to ".join(map(signed_seconds, of.interval_s or ())) or "-"] if has_intervals else []
        return [[text] for text in (delta, *interval, quantity(of.before_s, "s"), quantity(of.after_s, "s"))]

    rows = [[*figures(cause), cause.text] for cause in result.causes]
    rows.append([*figures(result), ["the whole change"]])
    headings = [
        *(["A step", "Interval"] if has_intervals else ["A step" if result.unit else "In all"]),
        "Before",
        "After",
        "Cause",
    ]
    return Table(headings, [heading == "Cause" for heading in headings], rows)


def _cells(difference: Difference) -> list[RichText]:
    values = (difference.before, difference.after)
    return [
        [difference.label],
        *(["", value] if isinstance(value, str) else [quantity(value, difference.unit)] for value in values),
    ]


def _markdown(rich: RichText, as_code: Callable[[str], str]) -> str:
    return "".join(as_code(text) if index % 2 else escaped(text) for index, text in enumerate(rich))
