"""Runs each rule's program with its fault and without, and checks the advice. Exits with 1 if any is wrong."""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import tb_itt_plugin
from benchmarks.advice.names import CODES, NAMES
from benchmarks.processes import python
from tb_itt_plugin.analysis.advice import advice
from tb_itt_plugin.runs.paths import open_selection


def _outcomes(folder: Path) -> Iterator[tuple[str, list[str], bool]]:
    """A run's name, what was said of it, and whether that is right."""

    def codes(run: str) -> list[str]:
        return [finding.code for finding in advice(open_selection(folder / run))]

    for code in CODES:
        for state in ("faulty", "mended"):
            found = codes(f"{state}-{code}")
            yield f"{state}-{code}", found, (code in found) == (state == "faulty")
    found = codes("healthy")
    yield "healthy", found, not found
    causes = tb_itt_plugin.compare(folder / "gil/free", folder / "gil/held")["causes"]
    found = [cause["name"] for cause in causes[:1]]
    yield "gil", found, found == ["waiting for the GIL"]


def main() -> int:
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("The programs need two CPUs.")
    with tempfile.TemporaryDirectory(prefix="tb-itt-benchmark-") as scratch:
        os.environ["TB_ITT_CACHE_DIR"] = str(Path(scratch, "cache"))
        python("-m", "benchmarks.advice.record", scratch, *NAMES)
        outcomes = list(_outcomes(Path(scratch)))
    for run, found, is_right in outcomes:
        print(f"{'right' if is_right else 'WRONG'} {run:22} {', '.join(map(str, found)) or 'no advice'}")
    return int(not all(is_right for _, _, is_right in outcomes))


if __name__ == "__main__":
    sys.exit(main())
