"""The memory that a trace takes for each different name, with as many of them as it may have."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import Finished, call, tb_itt
from benchmarks.ratios import Ratio
from tb_itt_plugin.importers.chrome.limits import MAX_NAMES

_NAME_LETTERS = 40


def write_trace(path: str, events: int, names: int) -> None:
    """Synthetic: one event after another, which take their names in turns."""
    event = '{"ph": "X", "cat": "user_annotation", "name": "%s", "pid": 1, "tid": 1, "ts": %d, "dur": %d}'
    with Path(path).open("w") as file:
        file.write('{"traceEvents": [')
        for at in range(events):
            name = f"request {at % names} ".ljust(_NAME_LETTERS, "x")
            file.write(",\n" * bool(at) + event % (name, 100 * at, 1 + at % 97))
        file.write("]}")


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    events = round(MAX_NAMES * size)

    def table(names: int) -> Finished:
        trace = scratch / f"{names}.json"
        call(write_trace, trace, events, names)
        return tb_itt("top", trace, "--format", "json", cache=scratch / "cache")

    one, many = table(1), table(events)
    if len(many.answer["rows"]) != events:
        sys.exit("Some names are missing from the table.")
    yield Ratio(
        f"Peak memory for a table of {events:,} names / 1 GB", "bytes", [(many.peak_bytes, 1e9)], at_most=1
    )
    each_bytes = (many.peak_bytes - one.peak_bytes) / events
    yield Ratio("For each name / the 2.5 kB that the docs give", "bytes", [(each_bytes, 2500)], at_most=1)
