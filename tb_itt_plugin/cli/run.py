"""Run a training program and record it."""

import argparse
import glob
import re
import sys
from pathlib import Path

from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.printable import printable

_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", re.IGNORECASE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="RUN", type=Path, required=True, help="the run's folder")
    parser.add_argument("--every", metavar="N", type=int, help="record ops on one step in N")
    parser.add_argument(
        "--max-bytes", metavar="SIZE", type=size_in_bytes, help="the most disk to use, such as 500MB or 2G"
    )
    parser.add_argument("--sample-hz", metavar="N", type=int, help="samples a second on each thread")
    parser.add_argument("--events", metavar="LIST", help="hardware events by their perf names, with commas")
    parser.add_argument(
        "--vtune",
        metavar="ANALYSIS",
        help="collect with VTune: hotspots, uarch-exploration, memory-access...",
    )
    parser.add_argument("program", metavar="-- COMMAND", nargs=argparse.REMAINDER, help="the program to run")


def run(args: argparse.Namespace) -> int:
    from tb_itt_plugin.cli.recorded import launch_environment, run_recorded

    program = args.program[1:] if args.program[:1] == ["--"] else args.program
    if not program:
        raise InputError("Name the program to run: tb-itt run -o RUN -- python train.py")
    flags = {key: getattr(args, key) for key in ("every", "max_bytes", "sample_hz", "events")}
    environment, options = launch_environment(args.output, flags)
    if args.vtune is not None:
        return _run_under_vtune(args, program, environment)
    return run_recorded(program, environment, args.output, options)


def size_in_bytes(text: str) -> int:
    size = _SIZE.fullmatch(text.strip())
    if size is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 500MB or 2G")
    return int(float(size[1]) * (1024 if size[3] else 1000) ** " kmgt".index((size[2] or " ").lower()))


def _run_under_vtune(args: argparse.Namespace, program: list[str], environment: dict[str, str]) -> int:
    """The whole result stays in the run, so VTune can open it too."""
    from tb_itt_plugin import importers, logdir
    from tb_itt_plugin.cli import vtune
    from tb_itt_plugin.cli.copies import import_source
    from tb_itt_plugin.cli.program import run_program
    from tb_itt_plugin.cli.recorded import OWN_COLLECTOR

    if args.sample_hz is not None or args.events is not None:
        raise InputError(
            "--sample-hz and --events set tb-itt's own sampler, which is off under VTune. Use VTune's "
            "knobs, as in --vtune 'hotspots -knob sampling-mode=hw -knob sampling-interval=1'."
        )
    result = args.output.absolute() / logdir.CAPTURES / vtune.new_result_name(args.vtune)
    for variable in OWN_COLLECTOR:
        environment.pop(variable, None)
    command = vtune.collect_command(args.vtune, result, args.max_bytes, program)
    try:
        result.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{args.output} cannot be written: {error.strerror}.") from error
    status = run_program(command, environment)

    # Inside an MPI job, VTune adds the host's name to the folder's.
    folders = [result, *result.parent.glob(f"{glob.escape(result.name)}.*")]
    try:
        source = next(filter(None, map(importers.recognise, folders)), None)
        if source is None:
            raise InputError("VTune left no result; see its messages above.")
        import_source(source, args.output)
    except InputError as error:
        if not status:
            raise
        # The program's own failure is the status that its caller needs.
        print(f"tb-itt: {printable(str(error))}", file=sys.stderr)
    return status
