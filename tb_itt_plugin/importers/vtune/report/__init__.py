"""Reports written by `vtune -report` or copied from VTune's GUI, told by their content."""

from pathlib import Path

from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.recording import Recording
from tb_itt_plugin.model.sources import Progress, Source


def recognise(path: Path) -> Source | None:
    return None


def read(source: Source, progress: Progress) -> Recording:
    raise InputError("this version cannot read VTune reports")
