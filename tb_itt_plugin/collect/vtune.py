"""The `vtune` command lines behind `run --vtune` and `import`."""

import re
import secrets
import shlex
import shutil
import subprocess
import time
from pathlib import Path

from tb_itt_plugin.importers.vtune.result.remarks import TASK_REPORT_OPTIONS
from tb_itt_plugin.model.notices import InputError

_ANALYSIS = re.compile(r"[A-Za-z][\w-]*")


def executable() -> str | None:
    return shutil.which("vtune")


def new_result_name(analysis: str) -> str:
    """VTune refuses a folder that already holds a result."""
    return f"{_analysis_words(analysis)[0]}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def collect_command(analysis: str, result: Path, max_bytes: int | None, program: list[str]) -> list[str]:
    """`analysis` may go on with options of VTune's own, such as knobs."""
    vtune = executable()
    if vtune is None:
        raise InputError(
            "vtune is not on the PATH. Run `source /opt/intel/oneapi/setvars.sh` first, "
            "or leave out --vtune to record without VTune."
        )
    name, *own_options = _analysis_words(analysis)
    defaults = [
        "-return-app-exitcode",
        # By default, VTune stops collecting at 1,000 MB and may thin out samples while it finalises.
        f"-data-limit={-(-(max_bytes or 0) // 2**20)}",
        "-finalization-mode=full",
    ]
    given = set(map(_option_name, own_options))
    if given & {"r", "result-dir"}:
        raise InputError("With --vtune, the result goes into the run. Choose the folder with -o.")
    options = [option for option in defaults if _option_name(option) not in given]
    return [vtune, "-collect", name, *own_options, *options, "-result-dir", str(result), "--", *program]


def write_task_report(vtune: str, result: Path, report: Path) -> None:
    # Standard output, because some versions leave the file of -report-output empty.
    with report.open("wb") as output:
        done = subprocess.run(
            [vtune, *TASK_REPORT_OPTIONS, "-result-dir", str(result.absolute())],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
    if done.returncode:
        lines = done.stderr.strip().splitlines()
        said = [line for line in lines if "error" in line.lower()] or lines[-1:]
        raise InputError(" ".join([f"vtune exited with status {done.returncode}.", *said[:3]]))


def _analysis_words(analysis: str) -> list[str]:
    try:
        words = shlex.split(analysis)
    except ValueError as error:
        raise InputError(f"--vtune {analysis!r} cannot be read: {error}.") from error
    if not words or not _ANALYSIS.fullmatch(words[0]):
        raise InputError(
            f"--vtune {analysis!r} does not start with an analysis, such as hotspots, uarch-exploration "
            "or memory-access."
        )
    return words


def _option_name(word: str) -> str:
    return word.lstrip("-").removeprefix("no-").partition("=")[0] if word.startswith("-") else ""
