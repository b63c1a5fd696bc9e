"""Run a training program and record it. At the end, print its summary and what changed since the last launch."""

import argparse
import re
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from tb_itt_plugin.model.notices import InputError

if TYPE_CHECKING:
    from tb_itt_plugin.collect.recorded import Plan

_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", re.IGNORECASE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="RUN", type=Path, required=True, help="the run's folder")
    parser.add_argument(
        "--every",
        metavar="N|auto",
        type=_number_or_auto,
        help="record ops on one step in N; auto fits ops and samples into 1%% of the time",
    )
    parser.add_argument(
        "--max-bytes", metavar="SIZE", type=size_in_bytes, help="the most disk to use, such as 500MB or 2G"
    )
    parser.add_argument("--sample-hz", metavar="N", type=int, help="samples a second on each thread")
    parser.add_argument(
        "--python-hz", metavar="N", type=int, help="Python stacks a second (default: 50; 0 takes none)"
    )
    parser.add_argument("--events", metavar="LIST", help="hardware events by their perf names, with commas")
    parser.add_argument(
        "--no-describe",
        dest="describe",
        action="store_false",
        default=None,
        help="learn no shapes, FLOPs or source lines",
    )
    parser.add_argument("--steps", metavar="N", type=int, help="end the program after N training steps")
    parser.add_argument("--note", metavar="TEXT", help="what this launch tries, for `tb-itt runs`")
    parser.add_argument("--quiet", action="store_true", help="print no summary at the end")
    parser.add_argument(
        "--vtune",
        metavar="ANALYSIS",
        help="collect with VTune: hotspots, uarch-exploration, memory-access...",
    )
    parser.add_argument("program", metavar="-- COMMAND", nargs=argparse.REMAINDER, help="the program to run")


def run(args: argparse.Namespace) -> int:
    from tb_itt._for_viewer import rank_and_world
    from tb_itt_plugin.cli.epilogue import summary_afterwards
    from tb_itt_plugin.collect.recorded import plan_launch
    from tb_itt_plugin.collect.stopping import stopping_after

    program = args.program[1:] if args.program[:1] == ["--"] else args.program
    if not program:
        raise InputError("Name the program to run: tb-itt run -o RUN -- python train.py")
    options = ("every", "max_bytes", "sample_hz", "python_hz", "events", "describe", "note")
    flags = {key: getattr(args, key) for key in options}
    with stopping_after(args.steps) as stopper:
        plan = plan_launch(args.output, flags, program, stopper)
        # Where each rank has its own `tb-itt run`, the first speaks for all.
        is_quiet = args.quiet or (rank_and_world() or (0,))[0] > 0
        with nullcontext() if is_quiet else summary_afterwards(plan.run, args.output):
            status = _record(program, plan, args)
            if stopper and not stopper.has_reached:
                text = f"The program ended before it had made the {args.steps:,} training steps of --steps."
                print(f"tb-itt: {text}", file=sys.stderr)
    return status


def _record(program: list[str], plan: "Plan", args: argparse.Namespace) -> int:
    from tb_itt_plugin.collect.recorded import run_recorded

    if args.vtune is None:
        return run_recorded(program, plan)
    if args.sample_hz is not None or args.events is not None or args.python_hz:
        raise InputError(
            "--sample-hz, --python-hz and --events set tb-itt's own samplers, which are off under VTune. Use "
            "VTune's knobs, as in --vtune 'hotspots -knob sampling-mode=hw -knob sampling-interval=1'."
        )
    from tb_itt_plugin.collect.under_vtune import run_under_vtune

    return run_under_vtune(program, plan, args.vtune, args.max_bytes)


def _number_or_auto(text: str) -> int | str:
    try:
        return "auto" if text.lower() == "auto" else int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a whole number nor auto") from None


def size_in_bytes(text: str) -> int:
    size = _SIZE.fullmatch(text.strip())
    if size is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 500MB or 2G")
    return int(float(size[1]) * (1024 if size[3] else 1000) ** " kmgt".index((size[2] or " ").lower()))
