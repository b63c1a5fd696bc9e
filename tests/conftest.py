import gc
import os
import shutil
import tarfile
from functools import cache
from pathlib import Path

import pytest

RECORDINGS = Path(__file__).with_name("recordings")
SAMPLES = Path(__file__).parents[2] / "shared" / "samples"

os.environ["PYTHONPATH"] = str(Path(__file__).with_name("without_tensorflow"))
# As NumPy loads, the threads of its OpenBLAS would spin for a tenth of a second.
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "4"
# With all that the tests import, each full collection takes a large part of a second.
gc.set_threshold(20_000)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    from xdist.scheduler import LoadFileScheduling

    class ByFixtures(LoadFileScheduling):
        """A worker takes a file at a time, but all the browser's tests, which share their training and servers."""

        def _split_scope(self, nodeid):
            return "browser" if nodeid.startswith("tests/browser/") else super()._split_scope(nodeid)

    return ByFixtures(config, log) if config.getoption("dist") == "loadfile" else None


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def measured_roofs(tmp_path_factory):
    """Also the cache of the fixtures that outlive a test, which must leave the user's alone."""
    folder = tmp_path_factory.mktemp("roofs")
    os.environ["TB_ITT_CACHE_DIR"] = str(folder)
    return folder


@pytest.fixture(autouse=True)
def cache_dir(tmp_path_factory, monkeypatch, measured_roofs):
    """Empty but for this machine's roofs, which each recorded program would otherwise measure again."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("TB_ITT_CACHE_DIR", str(folder))
    for file in measured_roofs.glob("roofs-*.json"):
        shutil.copy(file, folder)
    yield folder
    for file in folder.glob("roofs-*.json"):
        shutil.copy(file, measured_roofs)


@pytest.fixture(scope="session")
def samples():
    """Real files by other people, which cannot be part of this project."""
    if not SAMPLES.is_dir():
        pytest.skip("the third-party sample files are not at ../shared/samples")
    return SAMPLES


@pytest.fixture(scope="session")
def fixed_recording(tmp_path_factory):
    """Takes the name of an archive in tests/recordings, and gives its folder. Tests must not change it."""
    folder = tmp_path_factory.mktemp("recordings")

    @cache
    def unpack(name):
        with tarfile.open(RECORDINGS / f"{name}.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        return folder / name

    return unpack
