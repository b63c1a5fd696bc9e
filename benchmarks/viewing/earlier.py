"""The commit that some targets are set against."""

import subprocess
import sys
from pathlib import Path

COMMIT = "12f03da"
NOW = Path(__file__).parents[2]


def checkout(folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.run(["git", "archive", COMMIT], cwd=NOW, capture_output=True)
    if archive.returncode:
        sys.exit(f"This benchmark needs a clone that has commit {COMMIT}.")
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    for command in (["hatch_build.py"], ["-m", "compileall", "tb_itt_plugin"]):
        subprocess.run([sys.executable, *command], cwd=folder, check=True, capture_output=True)
    return folder


def with_code_of(source: Path, cache: Path) -> dict[str, str]:
    """The environment for a Python that is started with -P."""
    return {"PYTHONPATH": f"{source}:{source / 'instrument'}", "TB_ITT_CACHE_DIR": str(cache)}
