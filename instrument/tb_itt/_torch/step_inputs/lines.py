"""Writes each distinct input once, to the capture's file `inputs`, and gives a step a reading that names its line."""

import itertools

from tb_itt._backends.capture import CaptureBackend
from tb_itt._core.light_steps import NO_LINE
from tb_itt._core.session import Session
from tb_itt._torch.step_inputs.arrays import Inputs
from tb_itt._torch.step_inputs.batch_size import Layout, size_from_shapes

_SHARE_OF_BUDGET = 20
_MOST_REMEMBERED = 4096
_LONGEST_NAME = 80
_numbers = itertools.count()

# A step's inputs, and either their size or the layout by which that is to be told from the shapes.
Facts = tuple[Inputs, int | None, Layout | None]


class InputLines:
    def __init__(self, session: Session, backend: CaptureBackend) -> None:
        self._session, self._backend = session, backend
        self._room_bytes = session.options.max_bytes // _SHARE_OF_BUDGET
        self._lines: dict[Facts, int] = {}

    def note(self, facts: Facts) -> int:
        """For the thread's innermost step. Gives its line."""
        line = self._lines.get(facts)
        if line is None and self._room_bytes > 0:
            if len(self._lines) >= _MOST_REMEMBERED:
                self._lines.clear()
            line = self._lines[facts] = self._write(*facts)
        if line is None or line == NO_LINE:
            return NO_LINE
        self._session.writer.in_turn(self._backend.reading, "inputs", line)
        return line

    def _write(self, inputs: Inputs, size: int | None, layout: Layout | None) -> int:
        """NO_LINE where there is nothing to say, or no room."""
        size = size if layout is None else size_from_shapes(inputs, layout)
        if not (inputs.shapes or size):
            return NO_LINE
        entry = {
            "id": (number := next(_numbers)),
            "names": [name[:_LONGEST_NAME] for name, _ in inputs.shapes],
            "shapes": [shape for _, shape in inputs.shapes],
            "batch_size": size,
            "is_counted": layout is None or inputs.stated_size is not None,
        }
        if written_bytes := self._backend.keep_line("inputs", entry, self._room_bytes):
            self._room_bytes -= written_bytes
            return number
        self._room_bytes = 0
        self._backend.notice(
            "inputs-full",
            "Later steps have no input shapes or batch size where those were new, because there was no room "
            "for more. Raise max_bytes.",
            "info",
        )
        return NO_LINE
