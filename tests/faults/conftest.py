import pytest

from tests.recorder.conftest import fresh  # noqa: F401
from tests.recorder.programs import run_fresh


@pytest.fixture(scope="package")
def recorded(tmp_path_factory):
    """A real run of 3 epochs of 20 steps, each with 1,000 scopes named "work". Tests must not change it."""
    program = """
        import tb_itt
        with tb_itt.profile("run") as prof:
            for _ in prof.epochs(3):
                for _ in prof.steps(range(20)):
                    for _ in range(1000):
                        with tb_itt.scope("work"):
                            pass
    """
    return run_fresh(tmp_path_factory.mktemp("recorded"), program).run
