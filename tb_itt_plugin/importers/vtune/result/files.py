"""Which files make a result."""

from pathlib import Path

DATABASE = Path("sqlite-db", "dicer.db")
DESCRIPTOR_SUFFIXES = (".vtune", ".amplxe")
# The tables that we read and that VTune may keep in flat files beside its database.
SIDE_TABLES = ("task_data", "cpu_data", "pmu_data")


def descriptors(folder: Path) -> list[Path]:
    """The XML files that name a result. They keep their name when the folder is renamed."""
    found = [path for suffix in DESCRIPTOR_SUFFIXES for path in sorted(folder.glob(f"*{suffix}"))]
    return [path for path in found if path.is_file() and is_descriptor(path)]


def viewer_files(folder: Path) -> list[Path]:
    """Every file of a result that `read` opens."""
    files = descriptors(folder)
    if (folder / DATABASE).is_file():
        files.append(folder / DATABASE)
        for table in SIDE_TABLES:
            files += sorted(path for path in (folder / DATABASE.parent / table).rglob("*") if path.is_file())
    return files


def is_descriptor(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<rdmgr" in file.read(1024)
