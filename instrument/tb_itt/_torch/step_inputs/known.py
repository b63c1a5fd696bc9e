"""Remembers which line of `inputs` goes with which shapes, so that a light step needs only to look that up."""

import sys
from collections.abc import Callable, Hashable

from tb_itt._backends.tasks import Batch
from tb_itt._core.light_steps import BY_ARGUMENTS
from tb_itt._guard import Guard
from tb_itt._torch.step_inputs.arrays import find_inputs

_MOST_KEYS = 4096
# After shapes that were new, so many steps go the usual way, in which all can be learnt.
_STEPS_TO_SETTLE = 8


class InputKeys:
    """A key is None where there is no array."""

    def __init__(self, guard: Guard) -> None:
        torch = sys.modules["torch"]
        self._guard, self._tensor = guard, torch.Tensor
        self._is_traced, self._is_overheard = (
            torch._C._get_tracing_state,
            torch._C._is_torch_function_mode_enabled,
        )

    def of(self, value: object) -> Hashable:
        """Plain tensors, alone or in a row, take a short cut. Its guard is spelled out."""
        if type(value) is int:  # As in `prof.steps(range(n))`.
            return None
        try:
            if not (self._is_traced() or self._is_overheard()):
                shapes = []
                for each in value if type(value) is list or type(value) is tuple else (value,):
                    if type(each) is not self._tensor or each.is_nested:
                        break
                    shapes.append(each.shape)
                else:
                    return tuple(shapes) or None
            inputs = find_inputs(value)[0]
            return inputs if inputs.shapes else None
        except Exception as error:
            self._guard.fail(error)
            return None


class PhaseInputs:
    def __init__(self, keys: InputKeys, met_new: Callable[[Batch, object], object]) -> None:
        self.key_of: Callable[[object], Hashable] = keys.of
        self._tell_of_new = met_new
        self.lines: dict[Hashable, int] = {}
        self._steps_as_known = 0

    @property
    def is_settled(self) -> bool:
        return self._steps_as_known >= _STEPS_TO_SETTLE

    def met_new(self, step: Batch, batch: object) -> None:
        self.unsettle()
        self._tell_of_new(step, batch)

    def unsettle(self) -> None:
        self._steps_as_known = 0

    def learn(self, batch_key: Hashable, arguments_key: Hashable, calls: int, line: int) -> None:
        """Where a key does not always bring the same line, the phase never settles."""
        key = batch_key
        if key is None and calls:
            self.lines[None] = self.lines[None, arguments_key] = BY_ARGUMENTS
            key = None, arguments_key, calls
        self._steps_as_known = self._steps_as_known + 1 if self.lines.get(key) == line else 0
        if len(self.lines) >= _MOST_KEYS:
            self.lines.clear()
        self.lines[key] = line
