"""Say what changed between two runs, epochs or ranks, and whether it is more than noise."""

import argparse
import math
import sys
from typing import TYPE_CHECKING

from tb_itt_plugin.cli.terminal import print_json, print_notices, print_table, progress_bar
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.sources import is_url
from tb_itt_plugin.model.text.printable import printable

if TYPE_CHECKING:
    from tb_itt_plugin.analysis.compare.result import Comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "first",
        metavar="SELECTION",
        help="the baseline: PATH, or PATH@epoch=2,phase=train,rank=1,launch=0 with any of those keys",
    )
    parser.add_argument("second", metavar="SELECTION", help="what is compared with it")
    parser.add_argument(
        "--fail-above",
        type=_percentage,
        metavar="10%",
        help="exit with status 1 if the second's code is slower by more than this",
    )
    parser.add_argument(
        "--fail-memory-above",
        type=_percentage,
        metavar="10%",
        help="exit with status 1 if the second's peak memory is higher by more than this, or 2 if one is unknown",
    )
    parser.add_argument("--format", choices=("table", "markdown", "json"), default="table")


def run(args: argparse.Namespace) -> int:
    from tb_itt_plugin.analysis.compare.result import plain
    from tb_itt_plugin.api.compare import diff, public_answer
    from tb_itt_plugin.export.text import diff_report
    from tb_itt_plugin.export.text.diff_link import proof_link
    from tb_itt_plugin.runs.paths import open_selection, parse_selection

    selections = []
    for text in (args.first, args.second):
        with progress_bar(f"Reading {text}") as progress:
            selections.append(open_selection(text, progress))
    result = diff(*selections)
    if args.format == "json":
        print_json(public_answer(result))
    elif args.format == "markdown":
        print(*diff_report.markdown(result, proof_link((args.first, args.second), selections)), sep="\n")
    else:
        print(printable(result.sentence))
        if result.memory_text:
            print(result.memory_text)
        for headings, is_text, rows, footnote in diff_report.tables(result):
            print()
            print_table(headings, [list(map(plain, row)) for row in rows], is_text, widest=200)
            if footnote:
                print(footnote)
        if link := proof_link((args.first, args.second), selections):
            print(f"\nTo see it, start `{printable(link.command)}` and open\n{link.address}")
    sys.stdout.flush()
    # Whoever names both launches knows that there are several.
    is_chosen = all(
        not is_url(text) and "launch" in parse_selection(text)[1] for text in (args.first, args.second)
    )
    print_notices(own for own in result.notices if not (is_chosen and own.code == "several-launches"))
    status = 0 if args.fail_memory_above is None else _memory_status(result, args.fail_memory_above)
    if args.fail_above is not None and result.is_slower_by(args.fail_above):
        text = f"{result.after_name} is more than {args.fail_above:g}% slower than {result.before_name}."
        print_notices([Notice("too-slow", text, "error")])
        return 1
    return status


def _memory_status(result: "Comparison", limit_pct: float) -> int:
    names, change_pct = (result.before_name, result.after_name), result.memory_change_pct
    if change_pct is None:
        unknown = " and ".join(
            name for name, own in zip(names, result.peak_rss_bytes, strict=True) if not own
        )
        text = f"The peak memory of {unknown} is unknown, so it cannot be gated on. Record again with `tb-itt run`."
        print_notices([Notice("memory-unknown", text, "error")])
        return 2
    if change_pct > limit_pct:
        text = f"{names[1]} has a peak memory {change_pct:.1f}% above that of {names[0]}, more than {limit_pct:g}%."
        print_notices([Notice("too-much-memory", text, "error")])
    return int(change_pct > limit_pct)


def _percentage(text: str) -> float:
    try:
        value = float(text.strip().removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"must be a percentage of 0 or more, such as 10%, not '{text}'")
    if 0 < value < 1 and "%" not in text:
        raise argparse.ArgumentTypeError(
            f"'{text}' could mean {value:g}% or {100 * value:g}%: add the % sign"
        )
    return value
