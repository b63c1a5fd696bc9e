"""How a run and a comparison display in a notebook: no script, and the page's own text colour, so any theme suits."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any, NamedTuple

from tb_itt_plugin.analysis.compare.headline import signed_seconds
from tb_itt_plugin.analysis.compare.result import Comparison, plain
from tb_itt_plugin.analysis.summary.summary import Summary
from tb_itt_plugin.api import summary as words
from tb_itt_plugin.api.compare import public_answer
from tb_itt_plugin.model.text.printable import printable
from tb_itt_plugin.model.text.quantities import quantity

_BLUE, _ORANGE = "#3d8fd1", "#e07b28"
_BAR_PX, _BAR_HEIGHT_PX = 180, 12
_MOST_CAUSES = 6
_CELL = "padding:2px 12px 2px 0;border:0;background:none;color:inherit;text-align:"


class _Bar(NamedTuple):
    """Both ends are shares of the chart's width."""

    start: float
    end: float
    colour: str = _BLUE


class DisplayedComparison(dict[str, Any]):
    """The dictionary that `diff --format json` prints."""

    _html: str | None = None

    @classmethod
    def of(cls, result: Comparison) -> "DisplayedComparison":
        answer = cls(public_answer(result))
        answer._html = _comparison_html(result)
        return answer

    def _repr_html_(self) -> str | None:
        return self._html


def summary_html(summary: Summary) -> str:
    note, parts = summary.selection.run.origin.note, words.clock_rows(summary)
    largest = max((share for *_, share in parts), default=1)
    clock = [
        [label, quantity(time_s, "s"), words.share_text(share), _Bar(0, share / largest)]
        for label, time_s, share in parts
    ]
    return _page(
        words.title(summary) + (f": {note}" if note else ""),
        _table(words.facts(summary), "ll"),
        _table(clock, "lrrl", ["Wall clock", quantity(summary.clock.elapsed_s, "s"), "", ""]),
        *(f"<div>{_text(words.finding_title(finding))}.</div>" for finding in summary.findings),
    )


def _comparison_html(result: Comparison) -> str:
    pairs = [
        ("Step" if result.unit else "In all", (result.before_s, result.after_s), "s"),
        ("Samples/s", result.samples_per_s, ""),
        ("Peak memory", result.peak_rss_bytes, "bytes"),
    ]
    figures = [[label, *(quantity(own, unit) for own in pair)] for label, pair, unit in pairs if any(pair)]
    causes = sorted(result.causes, key=lambda cause: -abs(cause.delta_s))
    deltas_s = [0, *(cause.delta_s for cause in causes)]
    low_s, width_s = min(deltas_s), (max(deltas_s) - min(deltas_s)) or 1

    def bar(delta_s: float) -> _Bar:
        start, end = sorted((-low_s / width_s, (delta_s - low_s) / width_s))
        return _Bar(start, end, _ORANGE if delta_s > 0 else _BLUE)

    rows = [[signed_seconds(own.delta_s), bar(own.delta_s), plain(own.text)] for own in causes[:_MOST_CAUSES]]
    if more := causes[_MOST_CAUSES:]:
        rows.append([signed_seconds(sum(own.delta_s for own in more)), "", f"{len(more):,} more causes"])
    return _page(
        result.verdict.capitalize(),
        f"<div>{_text(result.sentence)}</div>",
        _table(figures, "lrr", ["", result.before_name, result.after_name]),
        _table(rows, "rll", ["A step" if result.unit else "In all", "", "Cause"]),
    )


def _page(title: str, *parts: str) -> str:
    # Jupyter's MathJax would take the text between two dollar signs for a formula.
    opening = '<div class="tex2jax_ignore mathjax_ignore" style="max-width:760px;line-height:1.4">'
    return f"{opening}<strong>{_text(title)}</strong>{''.join(parts)}</div>"


def _table(rows: Iterable[Sequence[object]], sides: str, headings: Sequence[str] = ()) -> str:
    def row(cells: Sequence[object], tag: str) -> str:
        styles = [_CELL + ("left" if side == "l" else "right;white-space:nowrap") for side in sides]
        marked = (
            f'<{tag} style="{style}">{_cell(own)}</{tag}>' for own, style in zip(cells, styles, strict=True)
        )
        return f'<tr style="background:none">{"".join(marked)}</tr>'

    body = "".join(row(cells, "td") for cells in rows)
    style = "margin:8px 0;border-collapse:collapse;table-layout:auto;color:inherit;font:inherit"
    return body and f'<table style="{style}">{row(headings, "th") if headings else ""}{body}</table>'


def _cell(content: object) -> str:
    if not isinstance(content, _Bar):
        return _text(str(content))
    x, width = content.start * _BAR_PX, max((content.end - content.start) * _BAR_PX, 1)
    return (
        f'<svg width="{_BAR_PX + 1}" height="{_BAR_HEIGHT_PX}" aria-hidden="true" '
        f'style="vertical-align:middle;max-width:none;height:{_BAR_HEIGHT_PX}px">'
        f'<rect x="{x:.1f}" width="{width:.1f}" height="{_BAR_HEIGHT_PX}" rx="2" fill="{content.colour}"/></svg>'
    )


def _text(text: str) -> str:
    return escape(printable(text))
