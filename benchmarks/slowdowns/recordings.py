"""A folder of recorded cases. What it lacks is recorded by a series of fresh processes."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import msgspec

from benchmarks.slowdowns.cases import Case

_CASES_A_PROCESS = 14


def _record_batch(cases: list[Case], folder: Path) -> list[Case]:
    from benchmarks.slowdowns.record import record_cases

    return record_cases(cases, folder)


def recorded(cases: list[Case], folder: Path) -> list[Case]:
    index = folder / "cases.json"
    done = msgspec.json.decode(index.read_bytes(), type=list[Case]) if index.exists() else []
    if any(case.seed != cases[0].seed for case in done):
        sys.exit(f"{folder} holds the recordings of another seed. Give each seed a folder of its own.")
    missing = [case for case in cases if case.name not in {other.name for other in done}]
    folder.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for start in range(0, len(missing), _CASES_A_PROCESS):
            print(f"Recorded {start} of {len(missing)}", file=sys.stderr)
            done += pool.submit(_record_batch, missing[start : start + _CASES_A_PROCESS], folder).result()
            index.write_bytes(msgspec.json.encode(done))
    return [case for case in done if case.name in {other.name for other in cases}]
