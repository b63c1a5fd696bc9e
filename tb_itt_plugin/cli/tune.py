"""Try other threads, workers and allocators on a program, and print the fastest command.

The program is started many times and stopped after a few steps, so it may write its files many times.
"""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from tb_itt_plugin.cli.terminal import print_json, print_notices, print_table, print_wrapped
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.text.printable import printable
from tb_itt_plugin.model.text.quantities import quantity

if TYPE_CHECKING:
    from tb_itt_plugin.tune.outcome import Gain, Outcome

_WIDEST_CHANGE = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, help="keep each trial there, as a run")
    parser.add_argument("--steps", metavar="N", type=int, help="steps in a trial (default: by their length)")
    parser.add_argument(
        "--budget", metavar="SECONDS", type=float, default=300, help="the most time to take (default: 300)"
    )
    parser.add_argument(
        "--allow-numeric",
        action="store_true",
        help="also try what changes the results: bfloat16, channels_last, torch.compile, fused optimizers",
    )
    parser.add_argument("--format", choices=("table", "json"), default="table")
    parser.add_argument("program", metavar="-- COMMAND", nargs=argparse.REMAINDER, help="the program to tune")


def run(args: argparse.Namespace) -> int:
    from tb_itt_plugin.tune.tuner import INTERRUPTED, tune

    program = args.program[1:] if args.program[:1] == ["--"] else args.program
    if not program:
        raise InputError("Name the program to tune: tb-itt tune -- python train.py")
    outcome = tune(program, args.output, args.steps, args.budget, args.allow_numeric, _tell)
    if args.format == "json":
        print_json(outcome)
    else:
        _print(outcome)
        sys.stdout.flush()
        print_notices(notice for notice in outcome.notices if notice.code not in _IN_THE_ANSWER)
    return 130 if INTERRUPTED in outcome.notices else 0


_IN_THE_ANSWER = ("edit", "side-effect", "compile-time", "loss-effect")


def _tell(text: str) -> None:
    print(f"tb-itt: {printable(text)}", file=sys.stderr, flush=True)


def _print(outcome: "Outcome") -> None:
    best, baseline_s = outcome.best, outcome.baseline_step_s
    if outcome.trials:
        rows = [[gain.change, f"{gain.speedup:.2f}x", _interval(gain)] for gain in outcome.trials]
        print_table(["Change", "Speed-up", "95% interval"], rows, [True, False, False], _WIDEST_CHANGE)
        print()
    if best is None or baseline_s is None:
        takes = f" A step takes {quantity(baseline_s, 's')}." if baseline_s else ""
        print(f"No change was shown to help.{takes}")
    else:
        print_wrapped(
            f"{best.change}: {best.speedup:.2f} times as fast ({_interval(best)}) in fresh trials. A step takes "
            f"{quantity(baseline_s / best.speedup, 's')} in place of {quantity(baseline_s, 's')}."
        )
        print(f"\n  {best.command}")
    texts = {code: [own.text for own in outcome.notices if own.code == code] for code in _IN_THE_ANSWER}
    for title, lines in (
        ("To make the changes of TB_ITT_CHANGES in the program itself", texts["edit"]),
        ("Mind that", texts["side-effect"] + texts["compile-time"]),
        ("With the same seed", texts["loss-effect"]),
    ):
        if lines:
            print(f"\n{title}:")
        for line in lines:
            print_wrapped(line, "- ")


def _interval(gain: "Gain") -> str:
    return "-" if gain.interval is None else "{:.2f} to {:.2f}".format(*gain.interval)
