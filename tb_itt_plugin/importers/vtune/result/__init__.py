"""VTune result directories, such as `r000hs/`, read in place and never written to."""

from pathlib import Path

from tb_itt_plugin.model.recording import Recording
from tb_itt_plugin.model.sources import Progress, Source, file_fingerprint

DATABASE = Path("sqlite-db", "dicer.db")
DESCRIPTOR_SUFFIXES = (".vtune", ".amplxe")
# The tables that we read and that VTune may keep in flat files beside its database.
SIDE_TABLES = ("task_data", "cpu_data", "pmu_data")


def recognise(path: Path) -> Source | None:
    try:
        # VTune's GUI opens a result by its descriptor, so people name that too.
        if path.suffix in DESCRIPTOR_SUFFIXES and path.is_file() and _is_descriptor(path):
            path = path.parent
        files = viewer_files(path) if path.is_dir() else []
        return Source(path, "vtune.result", file_fingerprint(*files)) if files else None
    except OSError:
        return None


def read(source: Source, progress: Progress) -> Recording:
    from tb_itt_plugin.importers.vtune.result.reader import read_result

    return read_result(source.path, progress)


def descriptors(folder: Path) -> list[Path]:
    """The XML files that name a result. They keep their name when the folder is renamed."""
    found = [path for suffix in DESCRIPTOR_SUFFIXES for path in sorted(folder.glob(f"*{suffix}"))]
    return [path for path in found if path.is_file() and _is_descriptor(path)]


def viewer_files(folder: Path) -> list[Path]:
    """Every file of a result that `read` opens."""
    files = descriptors(folder)
    if (folder / DATABASE).is_file():
        files.append(folder / DATABASE)
        for table in SIDE_TABLES:
            files += sorted(path for path in (folder / DATABASE.parent / table).rglob("*") if path.is_file())
    return files


def _is_descriptor(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<rdmgr" in file.read(1024)
