"""A summary as one screen of text, and as Markdown."""

import textwrap
from collections.abc import Iterator
from itertools import zip_longest

from rich.cells import cell_len, set_cell_size

from tb_itt_plugin.analysis.summary.rankings import Cost
from tb_itt_plugin.analysis.summary.summary import Summary
from tb_itt_plugin.api import summary as words
from tb_itt_plugin.export.text.markdown import code, code_in_cell, escaped, notice_lines
from tb_itt_plugin.model.text.printable import printable
from tb_itt_plugin.model.text.quantities import quantity

WIDTH = 80
_HEIGHT = 24
_NO_STEPS = (
    "There are no steps here, so no speed and no advice. `tb-itt run` finds those of a program that uses torch, "
    "and `tb_itt.profile` marks any."
)
_LEFT, _GAP, _BAR = 37, 3, 8
_RIGHT = WIDTH - _LEFT - _GAP
_LEAST_NAME = 9


def screen(summary: Summary) -> list[str]:
    lines = [
        _heading(summary),
        *(_fitted(f"{label:<10}{text}", WIDTH) for label, text in words.facts(summary)),
    ]
    columns = zip_longest(_clock_column(summary), _rankings_column(summary), fillvalue="")
    lines += ["", *(f"{set_cell_size(left, _LEFT + _GAP)}{right}" for left, right in columns)]
    if summary.findings:
        lines += ["", *_advice(summary, room=_HEIGHT - len(lines) - 1)]
    elif summary.spread_s:
        lines += ["", "No advice: none of the usual faults was found."]
    elif not summary.figures.steps and not summary.selection.run.reports:
        lines += ["", *wrapped(_NO_STEPS)]
    return [line.rstrip() for line in lines]


def wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text), WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def _commit(summary: Summary) -> str:
    origin = summary.selection.run.origin
    return f"commit {origin.commit[:7]}{' with changes' * bool(origin.dirty)}" if origin.commit else ""


def _heading(summary: Summary) -> str:
    note = summary.selection.run.origin.note
    return _justified(words.title(summary) + (f": {note}" if note else ""), _commit(summary), WIDTH)


def _clock_column(summary: Summary) -> Iterator[str]:
    rows = words.clock_rows(summary)
    yield f"{'Wall clock':<15}{quantity(summary.clock.elapsed_s, 's'):>8}"
    for label, time_s, share in rows:
        bar = "#" * round(_BAR * share / max(share for *_, share in rows))
        yield f"  {label:<13}{quantity(time_s, 's'):>8} {words.share_text(share):>4} {bar}"


def _rankings_column(summary: Summary) -> Iterator[str]:
    for ranking in summary.rankings:
        yield ranking.title
        for cost in ranking.costs:
            figure = words.cost_text(ranking, cost)
            yield "  " + _justified(_cost_name(cost, _RIGHT - 3 - len(figure)), figure, _RIGHT - 2)


def _cost_name(cost: Cost, width: int) -> str:
    """A function gives up its class, and then letters, before its file and line: those find it."""
    name = cost.name.rpartition("<locals>.")[2]
    if not cost.source:
        return name
    source = f" ({printable(cost.source)})"
    room = max(width - cell_len(source), _LEAST_NAME)
    return _fitted(name if cell_len(name) <= room else name.rpartition(".")[2], room) + source


def _advice(summary: Summary, room: int) -> list[str]:
    """Every finding's title, and as much of the remedies and evidence as there is room for, the first's first."""
    findings = summary.findings
    blocks = [wrapped(words.finding_title(finding) + ".") for finding in findings]
    for block, finding in zip(blocks, findings, strict=True):
        texts = [
            f"{finding.evidence} {finding.remedy}",
            finding.evidence if finding.is_urgent else finding.remedy,
        ]
        choices = [wrapped(text, "  ") for text in texts]
        free = room - sum(map(len, blocks))
        block += next((own for own in choices if len(own) <= free), choices[-1] if block is blocks[0] else [])
    return [line for block in blocks for line in block]


def _justified(left: str, right: str, width: int) -> str:
    room = width - len(right) - bool(right)
    return f"{set_cell_size(_fitted(left, room), room)} {right}"


def _fitted(text: str, width: int) -> str:
    """The middle goes, since both ends of a path tell."""
    text = printable(text)
    if cell_len(text) <= width:
        return text
    head = (width - 3) // 2
    return f"{set_cell_size(text, head)}...{set_cell_size(text[::-1], width - 3 - head)[::-1]}"


def markdown(summary: Summary) -> Iterator[str]:
    details = filter(None, (summary.selection.run.origin.note, _commit(summary)))
    yield f"**{code(words.title(summary))}** {escaped('; '.join(details))}".rstrip()
    yield ""
    yield from (f"- {label}: {escaped(text)}" for label, text in words.facts(summary))
    yield f"\n| Wall clock | {quantity(summary.clock.elapsed_s, 's')} | Share |\n|:--|--:|--:|"
    for label, time_s, share in words.clock_rows(summary):
        yield f"| {label} | {quantity(time_s, 's')} | {escaped(words.share_text(share))} |"
    for ranking in summary.rankings:
        yield f"\n| {ranking.title} | {'Share' if ranking.whole_s else 'Time'} |\n|:--|--:|"
        for cost in ranking.costs:
            names = " ".join(map(code_in_cell, filter(None, (cost.name, cost.source))))
            yield f"| {names} | {escaped(words.cost_text(ranking, cost))} |"
    for finding in summary.findings:
        text = f"{finding.evidence} {finding.remedy}".split("`")
        marked = (code(own) if index % 2 else escaped(own) for index, own in enumerate(text))
        yield f"\n**{escaped(words.finding_title(finding))}.** {''.join(marked)}"
    yield from notice_lines(summary.notices)
