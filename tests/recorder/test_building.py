"""The collector's build, the wheel with and without it, and what `doctor` says of each."""

import subprocess
import sys
import zipfile
from pathlib import Path

from tests.recorder.programs import environment

ROOT = Path(__file__).parents[2]
LIBRARY = "tb_itt/libtb_itt_collector.so"
SCANNER = "tb_itt_plugin/importers/chrome/decoding/libtb_itt_scanner.so"


def install_wheel(folder, **variables):
    """Gives the wheel's name and files. It is unpacked into `folder / "site"`."""
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(command, cwd=ROOT, env=environment(**variables), check=True, capture_output=True)
    [path] = folder.glob("*.whl")
    with zipfile.ZipFile(path) as wheel:
        wheel.extractall(folder / "site")
        return path.name, wheel.namelist()


def doctor(fresh, **variables):
    result = fresh("from tb_itt_plugin.cli import main; sys.exit(main(['doctor']))", **variables)
    return " ".join(result.stdout.split())


def test_the_collector_builds_without_warnings_into_a_platform_wheel_that_records(tmp_path, fresh):
    name, files = install_wheel(tmp_path, CFLAGS="-Wall -Wextra -Werror")
    assert name.endswith("-py3-none-linux_x86_64.whl")
    assert [file for file in files if file.endswith(".so")] == [LIBRARY, SCANNER]
    told = doctor(fresh, PYTHONPATH=str(tmp_path / "site"))
    for subject in "Epochs, steps and scopes", "PyTorch ops and modules", "oneDNN primitives":
        assert f"yes {subject}" in told


def test_without_a_compiler_the_viewer_installs_and_the_recorder_says_why(tmp_path, fresh):
    name, files = install_wheel(tmp_path, CC="no-such-compiler")
    assert name.endswith("-py3-none-any.whl")
    assert LIBRARY not in files and "tb_itt_plugin/entry_point.py" in files
    site = {"PYTHONPATH": str(tmp_path / "site")}
    result = fresh("import tb_itt\nwith tb_itt.profile('run') as prof: report(list(prof.steps([1])))", **site)
    assert result.reported == [1]
    assert "C compiler" in result.warnings[0]
    told = doctor(fresh, **site)
    assert "no Epochs, steps and scopes" in told and "C compiler" in told


def test_doctor_names_the_setting_that_hides_primitives(fresh):
    assert "no oneDNN primitives ONEDNN_ITT_TASK_LEVEL=0" in doctor(fresh, ONEDNN_ITT_TASK_LEVEL="0")
