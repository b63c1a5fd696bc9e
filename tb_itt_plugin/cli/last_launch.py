"""Prints the summary of the launch that has just ended, and what changed since the one before. See `epilogue`."""

import json
import os
import select
import shlex
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tb_itt_plugin import importers, logdir
from tb_itt_plugin.analysis.compare import compare
from tb_itt_plugin.analysis.summary.settings import argument_settings, differing
from tb_itt_plugin.analysis.summary.summary import Summary
from tb_itt_plugin.cli.terminal import progress_bar
from tb_itt_plugin.export.text.summary_report import screen, wrapped
from tb_itt_plugin.importers.capture import reader  # noqa: F401  # Or it would be imported while the user waits.
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.text.printable import printable
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs.paths import open_sources, sources_at
from tb_itt_plugin.runs.run import Run, RunFolder
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.store import cache

_MOST_SETTINGS = 4


def main(folder: str, typed: str) -> None:
    """Standard input names the new captures, once the program has ended."""
    path, ready = Path(folder), None
    with suppress(Exception):
        has_ended = select.select([sys.stdin], [], [], 0)[0]
        ready = None if has_ended else _ready_for_comparing(path)
    if not (made := sys.stdin.read()):
        return
    try:
        for line in closing_lines(path, typed, json.loads(made), ready):
            print(line, file=sys.stderr, flush=True)
    except Exception as error:
        text = f"The summary failed, and `tb-itt summary {shlex.quote(typed)}` may tell more: {error}"
        print(f"tb-itt: {printable(text)}", file=sys.stderr, flush=True)
    # The user is waiting, and taking the libraries apart is slow.
    os._exit(0)


def _ready_for_comparing(path: Path) -> Run | None:
    """The last launch, with its tables loaded while the program starts. Ingest would last into its steps."""
    if not (cached := list(filter(cache.find, logdir.find_sources(path, importers.recognise)))):
        return None
    folder = RunFolder(path.resolve().name, cached, lambda _: None)
    if run := _last_with_steps(map(folder.run, reversed(range(len(folder.launches))))):
        compare(Selection(run), Selection(run))
    return run


def closing_lines(path: Path, typed: str, made: list[str], ready: Run | None) -> Iterator[str]:
    with progress_bar(f"Reading {typed}") as progress:
        folder, newest = open_sources(path.resolve().name, sources_at(path), None, progress)

    def launch(number: int) -> Run:
        is_ready = ready and (ready.launch, ready.shown.captures) == (
            number,
            folder.launches[number].captures,
        )
        return ready if ready and is_ready else folder.run(number)

    # Others may record into the same folder, and one program may open several profiles.
    own = [
        number
        for number, each in enumerate(folder.launches)
        if any(capture.source.path.name in made for capture in each.captures)
    ] or [newest.launch]
    run = _last_with_steps(map(launch, reversed(own))) or launch(own[-1])
    before = map(launch, reversed(range(own[0])))
    earlier = (
        _last_with_steps(before) if run.phases else next((own for own in before if not own.phases), None)
    )
    with ThreadPoolExecutor(1) as beside:
        change = earlier and beside.submit(list, _change(earlier, run, typed))
        summary = Summary(Selection(run))
        yield from ("", *screen(summary))
        for notice in summary.notices:
            if notice.severity != "info":
                yield from wrapped(f"{notice.severity}: {notice.text}")
        if change:
            yield from ("", *change.result())
        elif run.phases:
            yield from ("", "Change something and record into the same folder, to see here what it did.")


def _last_with_steps(newest_first: Iterable[Run]) -> Run | None:
    """A launch that failed as it started is nothing to compare with."""
    return next((run for run in newest_first if run.phases), None)


def _change(earlier: Run, run: Run, typed: str) -> Iterator[str]:
    since = f"Since launch {earlier.launch}" + (f" ({earlier.origin.note})" if earlier.origin.note else "")
    try:
        result = compare(Selection(earlier), Selection(run))
    except InputError as error:
        yield from wrapped(f"{since}: {error}")
        return
    yield from wrapped(f"{since}: {result.verdict}.")
    pairs = [("Samples/s", result.samples_per_s, ""), ("Peak memory", result.peak_rss_bytes, "bytes")]
    changes = [
        f"{label} {quantity(old, unit)} -> {quantity(new, unit)} ({round(100 * (new / old - 1)):+,}%)."
        for label, (old, new), unit in pairs
        if old and new
    ]
    first, second = (argument_settings(own.origin.arguments) for own in (earlier, run))
    names = differing([first, second])
    settings = [f"{name} {first.get(name, 'unset')} -> {second.get(name, 'unset')}" for name in names]
    if more := settings[_MOST_SETTINGS:]:
        settings[_MOST_SETTINGS:] = [f"{len(more):,} more"]
    for text in ("; ".join(settings), " ".join(changes), result.sentence):
        yield from wrapped(text, "  ")
    sides = (shlex.quote(f"{typed}@launch={each.launch}") for each in (earlier, run))
    yield printable(f"  tb-itt diff {' '.join(sides)}")
