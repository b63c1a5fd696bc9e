import pytest

from tb_itt_plugin.cli import main
from tests.faults.conftest import recorded  # noqa: F401


@pytest.fixture
def ingest(capsys):
    """Gives the exit status and what was said."""

    def run(*arguments):
        return main(["ingest", *map(str, arguments)]), " ".join(capsys.readouterr().err.split())

    return run
