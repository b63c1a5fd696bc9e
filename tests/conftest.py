import os
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[2] / "shared" / "samples"

os.environ["PYTHONPATH"] = str(Path(__file__).with_name("without_tensorflow"))


@pytest.fixture(autouse=True)
def cache_dir(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("TB_ITT_CACHE_DIR", str(folder))
    return folder


@pytest.fixture(scope="session")
def samples():
    """Real files by other people, which cannot be part of this project."""
    if not SAMPLES.is_dir():
        pytest.skip("the third-party sample files are not at ../shared/samples")
    return SAMPLES
