"""What `scale` and `growing` time inside a process of their own."""

import gc
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.replay import replay
from tb_itt_plugin.api.encoding import to_json
from tb_itt_plugin.api.queries import QUERIES
from tb_itt_plugin.api.request import Request
from tb_itt_plugin.model.arrays.pyramid import TILE_BUCKETS
from tb_itt_plugin.runs.paths import open_sources, sources_at
from tb_itt_plugin.runs.run import RunFolder
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps import selected_epochs
from tb_itt_plugin.store.remembering import FILES, RESULTS, ROWS

Asked = list[tuple[str, dict[str, Any]]]


def _cpu_s(work: Callable[[], object]) -> float:
    gc.collect()
    start_s = time.process_time()
    work()
    return time.process_time() - start_s


def _viewport(folder: RunFolder, share_of_epoch: float | None) -> Asked:
    """The tiles of the stepping thread for 2,048 pixels: of a share of the middle epoch, or of the whole run."""
    run = folder.run()
    epochs = selected_epochs(Selection(run))
    spans = sorted(zip(*(epochs[name].tolist() for name in ("track", "start_ns", "end_ns")), strict=True))
    track, start_ns, end_ns = spans[len(spans) // 4]
    middle_ns, width_ns = (start_ns + end_ns) // 2, int((end_ns - start_ns) * (share_of_epoch or 0))
    if share_of_epoch is None:
        middle_ns, width_ns = run.duration_ns // 2, run.duration_ns
    zoom = (width_ns // 2048).bit_length()
    first, last = ((middle_ns + side * width_ns // 2 >> zoom) // TILE_BUCKETS for side in (-1, 1))
    return [
        ("tile", {"track": track, "zoom": zoom, "index": index}) for index in range(max(first, 0), last + 1)
    ]


def query_times(
    large: list[str], small: list[str], rounds: int, reopen: bool
) -> dict[str, list[tuple[float, float]]]:
    """Takes a run and its baseline at each size. No answer is remembered, and with `reopen` no table either."""
    folders: dict[str, RunFolder] = {}

    def folder(path: str) -> RunFolder:
        if path not in folders:
            folders[path] = open_sources(path, sources_at(Path(path)), None, lambda _: None)[0]
        return folders[path]

    def ask(run: str, asked: Asked) -> None:
        for name, keys in asked:
            parameters = {"run": run} | {key: str(value) for key, value in keys.items()}
            to_json(QUERIES[name](Request(parameters, folder)))

    def questions(run: str, baseline: str) -> dict[str, Asked]:
        return {
            "Op table": [("table", {"by": "op"})],
            "Op table of one epoch": [("table", {"by": "op", "epoch": 0})],
            "Overview": [("overview", {}), ("advice", {}), ("ranks", {}), ("table", {"by": "op"})],
            "Comparison": [("compare", {"base_run": baseline})],
            "Timeline, whole run": _viewport(folder(run), None),
            "Timeline, an epoch": _viewport(folder(run), 1),
            "Timeline, a tenth of one": _viewport(folder(run), 0.1),
            "Timeline, a step": _viewport(folder(run), 0.003),
        }

    def cold_s(run: str, asked: Asked) -> float:
        for budget in (FILES, ROWS, RESULTS):
            budget.forget()
        if reopen:
            folders.clear()
        return _cpu_s(lambda: ask(run, asked))

    at_large, at_small = questions(*large), questions(*small)
    return {
        what: [(cold_s(large[0], at_large[what]), cold_s(small[0], at_small[what])) for _ in range(rounds)]
        for what in at_large
    }


def reload_s(recorded: str, run: str, epochs: int) -> float:
    """To the op table with one more epoch, of a growing run that already has this many."""

    def read(earlier: RunFolder | None) -> RunFolder:
        folder = RunFolder(run, sources_at(Path(run)), lambda _: None, earlier)
        to_json(QUERIES["table"](Request({"run": run, "by": "op"}, lambda _: folder)))
        return folder

    replay(recorded, run, epochs, closed=False)
    earlier = read(None)
    replay(recorded, run, epochs + 1, closed=False)
    return _cpu_s(lambda: read(earlier))
