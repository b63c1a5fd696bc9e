"""List what costs most in a run, a VTune report or result, or a trace."""

import argparse
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

from tb_itt_plugin.cli.terminal import (
    print_csv,
    print_json,
    print_notices,
    print_table,
    print_wrapped,
    progress_bar,
)
from tb_itt_plugin.model.text.printable import printable
from tb_itt_plugin.model.text.quantities import quantity

if TYPE_CHECKING:
    from tb_itt_plugin.analysis.advice.profile import Finding
    from tb_itt_plugin.analysis.tables.rows import Table
    from tb_itt_plugin.model.metrics.metric import Unit
    from tb_itt_plugin.runs.selection import Selection

_TABLE_ROWS = 25
_TABLE_METRICS = 8
_TELLING = (
    *("size_bytes", "share_pct"),
    *(
        "shapes",
        "input_shapes",
        "op_shapes",
        "problem",
        "caller",
        "device_s",
        "launched_by",
        "outside_steps_s",
        "wait_s",
        "compile_s",
        "gap_s",
        "useful_cores",
        "cores_used",
        "spin_pct",
        "cpi",
        "memory_bound_pct",
    ),
    *(
        "kernel_s",
        "core_wait_s",
        "page_faults",
        "gflop_per_s",
        "bound",
        "vector_arithmetic_pct",
        "scalar_pct",
    ),
)
_FIELDS: "tuple[tuple[str, str, Unit], ...]" = (
    ("name", "Name", "text"),
    ("domain", "Domain", "text"),
    ("count", "Calls", "count"),
    ("total_s", "Total", "s"),
    ("self_s", "Self", "s"),
    ("mean_s", "Mean", "s"),
    ("p95_s", "p95", "s"),
    ("cpu_s", "CPU", "s"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "selection", help="PATH, or PATH@epoch=2,phase=train,rank=1,step=37,launch=0 with any of those keys"
    )
    parser.add_argument(
        "--by",
        choices=("op", "scope", "module", "shape", "python", "function", "thread", "step", "memory"),
        help="what a row is (default: every named task, or a VTune report's own rows)",
    )
    parser.add_argument(
        "--limit",
        type=_row_count,
        metavar="N",
        help=f"rows to give (default: all, or {_TABLE_ROWS} in a table)",
    )
    parser.add_argument("--format", choices=("table", "csv", "json"), default="table")


def run(args: argparse.Namespace) -> int:
    from tb_itt_plugin.analysis.tables.table import table
    from tb_itt_plugin.api.top import CALL_FIELDS, all_notices, flat_rows, public_rows
    from tb_itt_plugin.runs.paths import open_selection

    with progress_bar(f"Reading {args.selection}") as progress:
        selection = open_selection(args.selection, progress)
    top = table(selection, args.by or "task")
    notices = all_notices(selection, top)
    found = len(top.rows)
    most = _TABLE_ROWS if args.limit is None and args.format == "table" else args.limit
    top = replace(top, rows=top.rows[:most])
    if args.format == "json":
        told = [{"code": notice.code, "text": notice.text} for notice in notices]
        print_json({"rows": public_rows(top), "summary": top.summary, "notices": told})
    elif args.format == "csv":
        print_csv(*flat_rows(top, CALL_FIELDS))
    else:
        _print_for_reading(selection, args.by, top, found)
    sys.stdout.flush()
    print_notices(notices)
    return 0


def _print_for_reading(selection: "Selection", by: str | None, top: "Table", found: int) -> None:
    from tb_itt_plugin.analysis.advice import advice
    from tb_itt_plugin.cli.clock_text import print_wall_clock

    if by == "python" and not found:
        return  # A notice says why, and figures about something else would bury it.
    if found:
        _print_rows(_with_sources(top) if by == "python" else top, found)
    if top.summary_columns and (by == "memory" or not found):
        print(end="\n" * bool(found))
        _print_summary(top)
    if by == "memory":
        _print_advice([finding for finding in advice(selection) if finding.code == "memory-growth"])
        return
    phase = selection.main_phase
    if by == "python" and phase and (selection.epoch, selection.phase, selection.step) == (None,) * 3:
        print_wrapped(
            f"These times include start-up and its imports. For steps alone, select `phase={phase}`."
        )
    print_wall_clock(selection)
    _print_advice(advice(selection))


def _with_sources(top: "Table") -> "Table":
    """Many functions share a name, such as `<module>` or `forward`, so each has its place beside it."""
    from tb_itt_plugin.analysis.python.frames import source
    from tb_itt_plugin.model.metrics.metric import Column
    from tb_itt_plugin.model.stacks import PythonFunction

    rows = []
    for row in top.rows:
        file, line = row.metrics["file"], row.metrics["line"]
        function = PythonFunction(row.name, str(file), int(line or 0), "user")
        rows.append(replace(row, metrics=row.metrics | {"source": source(function) if file else None}))
    columns = [column for column in top.columns if column.key not in ("file", "line")]
    place = Column("source", "Source", "text", "", "sampling")
    times = [Column(key, label, unit, "", "sampling") for key, label, unit in _FIELDS[2:]]
    domain = Column("domain", "Ran on", "text", "", "sampling")
    return replace(top, rows=rows, columns=[place, *columns], headings=[place, *times, *columns, domain])


def _row_count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a whole number, 0 or more, not '{text}'")
    return int(text)


def _print_rows(top: "Table", found: int) -> None:
    from tb_itt_plugin.model.metrics.catalogue import METRICS

    def rank(key: str) -> int:
        return _TELLING.index(key) if key in _TELLING else len(_TELLING) + (key not in METRICS)

    fields = [field for field in _FIELDS if any(getattr(row, field[0]) is not None for row in top.rows)]
    shown = {key for key, *_ in fields} | {column.key for column in top.columns}
    if headings := [(each.key, each.label, each.unit) for each in top.headings if each.key in shown]:
        fields = [fields[0], *headings]
    others = [column for column in top.columns if all(column.key != key for key, *_ in headings)]
    # With the useful cores and the spinning beside it, it says nothing more.
    others = [own for own in others if own.key != "cores_used" or "useful_cores" not in shown]
    metrics = sorted(others, key=lambda column: rank(column.key))[:_TABLE_METRICS]
    print_table(
        [*(label for _, label, _ in fields), *(column.label for column in metrics)],
        [
            [quantity(vars(row).get(key, row.metrics.get(key)), unit) for key, _, unit in fields]
            + [quantity(row.metrics.get(column.key), column.unit) for column in metrics]
            for row in top.rows
        ],
        [*(unit == "text" for *_, unit in fields), *(column.unit == "text" for column in metrics)],
    )
    if found > len(top.rows):
        print(f"\n{found - len(top.rows):,} more rows: see --limit.")
    if len(others) > len(metrics):
        print(f"{len(others) - len(metrics):,} more metrics: see --format csv or json.")


def _print_advice(findings: "list[Finding]") -> None:
    for finding in findings:
        saving = f"{quantity(finding.saving_s, 's')} ({finding.saving_pct:.0f}%)"
        worth = (
            ""
            if finding.is_urgent
            else f": could save {finding.hedge} {saving} of a {printable(finding.phase)} iteration"
        )
        print(f"\n{finding.title}{worth}.")
        for text in (finding.evidence, finding.remedy):
            print_wrapped(text, "  ")


def _print_summary(top: "Table") -> None:
    rows = [[column.label, quantity(top.summary[column.key], column.unit)] for column in top.summary_columns]
    print_table(["Whole run", "Value"], rows, [True, False])
