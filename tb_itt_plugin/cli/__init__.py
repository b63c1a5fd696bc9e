"""The `tb-itt` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from tb_itt_plugin.model.notices import CacheDamagedError, InputError
from tb_itt_plugin.model.own_process import tune_process
from tb_itt_plugin.model.text.printable import printable

COMMANDS = ("run", "summary", "runs", "view", "import_", "top", "diff", "tune", "export", "ingest", "doctor")
# They only read, and answer at the end.
_ANSWERING = ("top", "diff", "summary", "export")


def program() -> int:
    """`main`, in a process of its own."""
    if sys.argv[1:] and sys.argv[1] in _ANSWERING:
        tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A locale's own encoding cannot hold every name.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    return main()


def _run(args: argparse.Namespace, may_repeat: bool) -> int:
    """A large table's damage shows only when it is read. Its entry is then gone, and a second try builds it again."""
    try:
        return int(args.handler(args))
    except CacheDamagedError:
        if not may_repeat:
            raise
        return int(args.handler(args))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="tb-itt", description="A profiler for training on CPUs.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    words = sys.argv[1:] if arguments is None else arguments
    # The others' imports are needed only to list them.
    for name in [own for own in COMMANDS if own.rstrip("_") in words[:1]] or COMMANDS:
        module = import_module(f"{__name__}.{name}")
        about = module.__doc__ or ""
        command = commands.add_parser(name.rstrip("_"), help=about.partition("\n")[0], description=about)
        module.add_arguments(command)
        command.set_defaults(handler=module.run)
    args = parser.parse_args(arguments)
    try:
        status = _run(args, may_repeat=words[0] in _ANSWERING)
        sys.stdout.flush()
    except (InputError, CacheDamagedError) as error:
        for line in str(error).split("\n"):
            print(f"tb-itt: {printable(line)}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    return status
