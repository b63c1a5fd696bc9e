"""Other Pythons, which scripts/test makes. Nothing of ours is installed in those from conda-forge."""

import os
from pathlib import Path

import pytest

ENVIRONMENTS = Path(__file__).parents[2] / ".environments"


@pytest.fixture(scope="session")
def python_of():
    def find(name):
        python = ENVIRONMENTS / name / "bin" / "python"
        if not python.exists():
            stop = pytest.fail if os.environ.get("CI") else pytest.skip
            stop(f"scripts/test has not made the environment {name}; those with torch need micromamba")
        return str(python)

    return find
