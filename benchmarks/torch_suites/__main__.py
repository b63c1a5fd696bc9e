"""Checks that recording changes no result of torch's own ops and modules. Exits with 1 if it changes any."""

import argparse
import gc
import importlib
import json
import multiprocessing
import random
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

_LIMIT_S = 600
_REPEATS = 30


def _compare(samples: Any, kinds: list[str], most: int, folder: Path, parent: Connection) -> None:
    """Sends the outcomes without recording, and then the verdicts, of one kind after another."""
    import tb_itt
    from benchmarks.torch_suites.cases import outcomes

    def record(kind: str, describe: bool) -> list[str]:
        def watch(module: Any) -> None:
            with tb_itt.profile(folder / kind, model=module):
                pass

        with tb_itt.profile(folder / kind, sample_hz=0, describe=describe) as prof, prof.step():
            return outcomes(samples, kind, most, watch)

    for kind in kinds:
        alone = [outcomes(samples, kind, most, lambda module: None)]
        parent.send(None)
        recorded = [record(kind, describe=True), record(kind, describe=False)]
        if recorded != alone * 2:
            # Some ops read memory that nothing has set, and differ from run to run by themselves.
            alone += [outcomes(samples, kind, most, lambda module: None) for _ in range(_REPEATS)]
        verdicts = list(map(_verdict, zip(*alone, strict=True), zip(*recorded, strict=True)))
        trouble = _trouble_in(folder / kind)
        parent.send([f"HARMED: {trouble}"] if trouble else verdicts)


def _verdicts(samples: Any, kinds: list[str], most: int) -> Iterator[list[str]]:
    """For each kind. They run in a child, since torch alone crashes on some, and a new one takes over from there."""
    context, done = multiprocessing.get_context("fork"), 0
    while done < len(kinds):
        answers, own_end = context.Pipe(duplex=False)
        with tempfile.TemporaryDirectory(prefix="tb-itt-suite-") as folder:
            child = context.Process(
                target=_compare, args=(samples, kinds[done:], most, Path(folder), own_end)
            )
            child.start()
            own_end.close()
            is_recording = False
            with suppress(EOFError):
                while answers.poll(_LIMIT_S):
                    answer = answers.recv()
                    is_recording = answer is None
                    if answer is not None:
                        done += 1
                        yield answer
            child.kill()
            child.join()
        if done < len(kinds):
            is_ours = is_recording and _survives_alone(samples, kinds[done], most)
            done += 1
            yield ["HARMED: crashed" if is_ours else "fails without recording"]


def _survives_alone(samples: Any, kind: str, most: int) -> bool:
    """Some of torch's own crashes come only now and then."""
    from benchmarks.torch_suites.cases import outcomes

    child = multiprocessing.get_context("fork").Process(
        target=lambda: [outcomes(samples, kind, most, lambda module: None) for _ in range(_REPEATS)]
    )
    child.start()
    child.join()
    return child.exitcode == 0


def _verdict(alone: tuple[str, ...], recorded: tuple[str, ...]) -> str:
    if len(set(alone)) > 1:
        return "differs from run to run"
    if set(recorded) != set(alone):
        return "HARMED: another result"
    return "same error" if alone[0].startswith("raised") else "same result"


def _trouble_in(run: Path) -> str | None:
    """A recorder that had switched itself off would prove nothing."""
    from tb_itt_plugin import importers, logdir

    for source in logdir.find_sources(run, importers.recognise):
        for notice in importers.read(source, lambda fraction: None).notices:
            if notice.code.startswith("stopped-"):
                return notice.text
    return None if len(list(run.rglob("descriptions"))) == 1 else "the step was not described"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.torch_suites", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="entries to run in any case")
    parser.add_argument(
        "--entries", type=int, help="run this many more, chosen by a fixed seed (default: all)"
    )
    parser.add_argument("--samples", type=int, default=5, help="of each entry's sample inputs (default: 5)")
    parser.add_argument("--without-itt", action="store_true", help="take ops from torch's profiler")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    # The order decides whether torch finds the collector.
    for name in ("torch", "tb_itt") if args.without_itt else ("tb_itt", "torch"):
        importlib.import_module(name)
    importlib.import_module("torch._dynamo")
    sys.modules["torch"].set_num_threads(1)
    from benchmarks.torch_suites.cases import KINDS, entries, outcomes

    known = entries()
    # Or each child would import what these need.
    importlib.import_module("tb_itt_plugin.importers.capture.reader")
    for kind in KINDS:
        outcomes(known["cos"], kind, 1, lambda module: None)
    gc.freeze()
    chosen = random.Random(0).sample(sorted(known), len(known) if args.entries is None else args.entries)
    counts: Counter[str] = Counter()
    for name in dict.fromkeys([*args.names, *chosen]):
        counts["entries"] += 1
        for kind, verdicts in zip(KINDS, _verdicts(known[name], KINDS, args.samples), strict=True):
            counts.update(verdicts)
            for verdict in {each for each in verdicts if not each.startswith("same")}:
                print(f"{name}, {kind}: {verdict}", flush=True)
    print(json.dumps(counts))
    return int(any(verdict.startswith("HARMED") for verdict in counts))


if __name__ == "__main__":
    sys.exit(main())
