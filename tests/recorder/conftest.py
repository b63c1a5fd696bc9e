from functools import partial

import pytest

from tests.recorder.programs import run_forked, run_fresh, start_forker


@pytest.fixture(scope="package")
def forker():
    with start_forker() as process:
        yield process


@pytest.fixture
def with_torch(forker, tmp_path):
    """Runs a program that finds tb_itt, torch and a few small models ready."""
    return partial(run_forked, forker, tmp_path)


@pytest.fixture
def fresh(tmp_path):
    """Runs a program in a new interpreter, with the environment variables given."""
    return partial(run_fresh, tmp_path)
