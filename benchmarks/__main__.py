"""Measures speed and memory, and prints a Markdown table. Exits with 1 if a target is missed."""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from benchmarks.processes import call, tb_itt
from benchmarks.ratios import Ratio, print_markdown

_FOLDERS = {
    "recording": ("left_on", "overhead", "sampling", "python_stacks", "summary"),
    "reading": ("first_table", "json_trace", "trace_names", "one_capture", "growing"),
    "viewing": ("scale", "start", "breadth", "export"),
    "accuracy": ("wall_clock", "cases", "memory"),
}
BENCHMARKS = {name: f"benchmarks.{folder}.{name}" for folder, names in _FOLDERS.items() for name in names}


def _leave_bytecode() -> None:
    """pip compiles what it installs, but scripts/test does not, and every measured process would do so again."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        call("benchmarks.workloads:record", "LSTM cell", 100_000, run)
        tb_itt("top", run, cache=Path(scratch))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)} (default: all)")
    parser.add_argument("--size", type=float, default=1, help="scales the inputs; the targets hold at 1")
    args = parser.parse_args()
    if unknown := set(args.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark named {', '.join(sorted(unknown))}")
    _leave_bytecode()
    missed = []

    def ratios() -> Iterator[Ratio]:
        for name in args.names or BENCHMARKS:
            with tempfile.TemporaryDirectory(prefix="tb-itt-benchmark-") as scratch:
                for ratio in import_module(BENCHMARKS[name]).measure(Path(scratch), args.size):
                    missed.append(ratio.missed)
                    yield ratio

    print_markdown(ratios())
    return int(any(missed))


if __name__ == "__main__":
    sys.exit(main())
