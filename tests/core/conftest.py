import itertools
from pathlib import Path

import pytest

from tb_itt_plugin import importers
from tb_itt_plugin.model.sources import Source
from tb_itt_plugin.runs.run import RunFolder


@pytest.fixture
def folder_of(monkeypatch):
    """Opens synthetic recordings as one run folder, as if an importer had read them."""
    recordings = {}
    versions = itertools.count()
    monkeypatch.setattr(importers, "read", lambda source, progress: recordings[source.fingerprint])

    def open_folder(*given, launches=None, earlier=None):
        sources = []
        for index, recording in enumerate(given):
            version = str(next(versions))
            recordings[version] = recording
            launch = launches[index] if launches else "together"
            sources.append(
                Source(Path(f"synthetic-{index}"), "capture", version, launch, identity=str(index))
            )
        return RunFolder("synthetic", sources, lambda _: None, earlier)

    return open_folder
