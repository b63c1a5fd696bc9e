"""A comparison as text for a terminal, or as Markdown for a pull request."""

import re
import shlex
from collections.abc import Callable
from typing import NamedTuple

from tb_itt_plugin.analysis.compare.headline import signed_seconds
from tb_itt_plugin.analysis.compare.result import Comparison, Difference, RichText, plain
from tb_itt_plugin.cli.diff_link import ProofLink
from tb_itt_plugin.cli.terminal import print_table, printable
from tb_itt_plugin.model.quantities import quantity

_EXACT_CHANGES_SHOWN = 10
_WIDEST_CELL = 200


class _Table(NamedTuple):
    headings: list[str]
    is_text: list[bool]
    rows: list[list[RichText]]
    left_out: int = 0


def print_plain(result: Comparison, link: ProofLink | None) -> None:
    print(printable(result.sentence))
    for table in _tables(result):
        print()
        print_table(
            table.headings, [list(map(plain, row)) for row in table.rows], table.is_text, widest=_WIDEST_CELL
        )
        if table.left_out:
            print(f"{table.left_out:,} more are in the Compare view.")
    if link:
        print(f"\nTo see it, start `{printable(_command(link))}` and open\n{link.address}")


def print_markdown(result: Comparison, link: ProofLink | None) -> None:
    print(f"**{result.verdict.capitalize()}.** {_markdown(result.headline, _code)}")
    for table in _tables(result):
        print(f"\n| {' | '.join(table.headings)} |")
        print(f"|{'|'.join(':--' if is_text else '--:' for is_text in table.is_text)}|")
        for row in table.rows:
            print(f"| {' | '.join(_markdown(cell, _code_in_cell) for cell in row)} |")
        if table.left_out:
            print(f"\n{table.left_out:,} more are in the Compare view.")
    warnings = [notice for notice in result.notices if notice.severity != "info"]
    for notice in warnings:
        print(f"\n> {_escaped(notice.text)}")
    if notes := [f"- {_escaped(notice.text)}" for notice in result.notices if notice not in warnings]:
        print("\n<details><summary>Notes</summary>\n", *notes, "\n</details>", sep="\n")
    if link:
        print(f"\nWith {_code(_command(link))} running, [open this comparison]({link.address}).")


def _command(link: ProofLink) -> str:
    return shlex.join(["tensorboard", "--logdir", link.logdir])


def _tables(result: Comparison) -> list[_Table]:
    exact = [
        [change.subject, [change.phase or "-"], *_cells(difference)]
        for change in result.exact[:_EXACT_CHANGES_SHOWN]
        for difference in change.differences
    ]
    tables = [
        _waterfall(result),
        _Table(
            ["Exact change", "Phase", "What", "Before", "After"],
            [True] * 5,
            exact,
            max(len(result.exact) - _EXACT_CHANGES_SHOWN, 0),
        ),
        _Table(["Set-up", "Before", "After"], [True] * 3, list(map(_cells, result.setup))),
        _Table(["Hardware", "Before", "After"], [True, False, False], list(map(_cells, result.hardware))),
    ]
    return [table for table in tables if table.rows]


def _waterfall(result: Comparison) -> _Table:
    def figures(
        delta_s: float | None,
        interval_s: tuple[float, float] | None,
        before_s: float | None,
        after_s: float | None,
    ) -> list[RichText]:
        interval = [" to ".join(map(signed_seconds, interval_s or ())) or "-"]
        times = [[quantity(before_s, "s")], [quantity(after_s, "s")]]
        return [
            ["-" if delta_s is None else signed_seconds(delta_s)],
            *([interval] if result.unit else []),
            *times,
        ]

    rows = [
        [*figures(cause.delta_s, cause.interval_s, cause.before_s, cause.after_s), cause.text]
        for cause in result.causes
    ]
    rows.append(
        [*figures(result.delta_s, result.interval_s, result.before_s, result.after_s), ["the whole change"]]
    )
    headings = [*(["A step", "Interval"] if result.unit else ["In all"]), "Before", "After", "Cause"]
    return _Table(headings, [heading == "Cause" for heading in headings], rows)


def _cells(difference: Difference) -> list[RichText]:
    values = (difference.before, difference.after)
    return [
        [difference.label],
        *(["", value] if isinstance(value, str) else [quantity(value, difference.unit)] for value in values),
    ]


def _markdown(rich: RichText, code: Callable[[str], str]) -> str:
    return "".join(code(text) if index % 2 else _escaped(text) for index, text in enumerate(rich))


def _escaped(text: str) -> str:
    """`@` and `#` would call people and issues, and `$` starts a formula."""
    return re.sub(r"([\\`*_\[\]<>|&~$@#]|:(?=//)|(?<=www)\.)", r"\\\1", printable(text))


def _code(name: str) -> str:
    """Nothing is markup in a code span, which ends only at a run of backticks as long as its first."""
    text = printable(name) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text or text != text.strip() else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _code_in_cell(name: str) -> str:
    """A table is split at its pipes first. Renderers disagree on a backslash before one, so that is spelled out."""
    return _code(name.replace("\\|", "\\x5c|")).replace("|", "\\|")
