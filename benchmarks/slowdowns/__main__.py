"""Trains small models with and without planted slowdowns, and scores what the comparison says of them.

Exits with 1 if the true cause and its first epoch come first for fewer than 90% of the slowdowns, or if more
than 1 in 20 pairs of identical runs is blamed on something or trips a gate of 10%. Use a quiet machine.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.slowdowns.cases import LEAST_SLOWDOWN, MODELS, Case, draw_cases
from benchmarks.slowdowns.recordings import recorded

_LEAST_RIGHT = {"planted": 0.9, "held out": 0.9, "identical": 0.95, "identical, busy": 0.95}


def _report(cases: list[Case], folder: Path, verbose: bool) -> bool:
    from benchmarks.slowdowns.score import score

    outcomes = score(cases, folder)
    for outcome in outcomes:
        if verbose or not outcome.right:
            print(f"{'right' if outcome.right else 'WRONG'} ({outcome.group}): {outcome.title}")
            print(f"    {outcome.sentence}")
    too_small = sorted(case.name for case in cases if case.plant and (case.slowdown or 0) < LEAST_SLOWDOWN)
    print(
        f"\nLeft out, as they slowed training by less than {LEAST_SLOWDOWN:.0%}: {', '.join(too_small) or 'none'}\n"
    )
    passed = True
    for group, least in _LEAST_RIGHT.items():
        own = [outcome for outcome in outcomes if outcome.group == group]
        right = sum(outcome.right for outcome in own)
        verdicts = ", ".join(
            f"{count} {name}" for name, count in Counter(o.verdict for o in own).most_common()
        )
        print(f"{group:16} {right:3} of {len(own):3} right, {least:.0%} needed ({verdicts})")
        passed &= right >= least * len(own) > 0
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.slowdowns", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--folder", type=Path, help="keep the recordings here, and reuse those that are here")
    parser.add_argument("--record-only", action="store_true")
    parser.add_argument("--verbose", action="store_true", help="print the right answers too")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.folder or Path(scratch)
        cases = recorded(draw_cases(args.seed, args.models), folder)
        return 0 if args.record_only or _report(cases, folder, args.verbose) else 1


if __name__ == "__main__":
    sys.exit(main())
