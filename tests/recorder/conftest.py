from functools import partial

import pytest

from tests.recorder.programs import IN_TIME, forker_with, run_forked, run_fresh


@pytest.fixture(scope="package")
def forker():
    return forker_with(IN_TIME)


@pytest.fixture
def with_torch(forker, tmp_path):
    """Runs a program that finds tb_itt, torch and a few small models ready."""
    return partial(run_forked, forker, tmp_path)


@pytest.fixture
def fresh(tmp_path):
    """Runs a program in a new interpreter, with the environment variables given."""
    return partial(run_fresh, tmp_path)
