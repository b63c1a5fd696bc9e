from pathlib import Path

import numpy as np
import pytest

from tb_itt_plugin import importers
from tb_itt_plugin.analysis.compare import compare, steps
from tb_itt_plugin.model.sources import Source
from tb_itt_plugin.runs.run import RunFolder
from tb_itt_plugin.runs.selection import Selection


@pytest.fixture
def run_of(monkeypatch, request):
    recordings = {}
    monkeypatch.setattr(importers, "read", lambda source, progress: recordings[source.fingerprint])

    def opened(*given):
        own = {f"{request.node.name} {len(recordings) + place}": each for place, each in enumerate(given)}
        recordings.update(own)
        sources = [Source(Path(key), "capture", key, "together", identity=key) for key in own]
        return RunFolder(f"run{len(recordings)}", sources, lambda _: None).run()

    return opened


@pytest.fixture
def compared(run_of):
    return lambda *two: compare(*(Selection(run_of(own)) for own in two))


@pytest.fixture
def on_machines(run_of, monkeypatch):
    """Compares two recordings, each with a synthetic reading of its machine. What is not given is quiet."""
    quiet = {"probe_s": 1e-4, "stolen_share": 0, "throttled_share": 0, "other_cores": 0, "own_cores": 1}
    loads = {}

    def load_during(run, places):
        return {key: np.full(len(places["rank"]), float(value)) for key, value in loads[run.name].items()}

    def on(before, after, first=None, **second):
        runs = run_of(before), run_of(after)
        for run, own in zip(runs, (quiet | (first or {}), quiet | second), strict=True):
            loads[run.name] = {"undisturbed_probe_s": own["probe_s"]} | own
        return compare(*map(Selection, runs))

    monkeypatch.setattr(steps, "load_during", load_during)
    return on
