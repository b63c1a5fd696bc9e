"""The file `control`, which a capture's process shares with its workers. The collector maps it instead."""

import enum
import struct
from pathlib import Path

CONTROL_BYTES = 40


class Problem(enum.IntFlag):
    WRITE = 1
    DETAIL_FULL = 2
    FULL = 4


class Field(enum.IntEnum):
    """Places in the file."""

    OPEN = 0
    DETAIL = 4
    PROBLEMS = 8
    ERROR = 12
    REWRITES = 16
    WORKER_BYTES = 24
    MAX_BYTES = 32

    @property
    def size(self) -> int:
        return 4 if self < Field.REWRITES else 8


class Control:
    """Methods raise OSError."""

    def __init__(self, capture: Path) -> None:
        self._path = capture / "control"

    def create(self, max_bytes: int) -> None:
        self._path.write_bytes(struct.pack("<I28xQ", 1, max_bytes))

    def __getitem__(self, field: Field) -> int:
        return int.from_bytes(self._path.read_bytes()[field : field + field.size], "little")

    def __setitem__(self, field: Field, value: int) -> None:
        with self._path.open("r+b", buffering=0) as file:
            file.seek(field)
            file.write(value.to_bytes(field.size, "little"))
