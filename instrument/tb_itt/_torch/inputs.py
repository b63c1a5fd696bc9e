"""A digest of the shapes in a batch, or in a model's arguments."""

import sys
from collections.abc import Mapping
from itertools import islice
from typing import Any

from tb_itt._guard import tolerating

_MOST_VALUES = 256


def with_inputs(digest: int | None, inputs: object) -> int | None:
    """Adds to a digest. It stays None until an array has been seen."""
    waiting: list[Any] = [inputs]
    # A subclass of Tensor must not hear that it was asked, and the program's own classes may raise.
    with tolerating(Exception), sys.modules["torch"]._C.DisableTorchFunction():
        for value in waiting:
            if hasattr(type(value), "shape") and not getattr(value, "is_nested", False):
                digest = hash((digest or 0, *value.shape, str(getattr(value, "dtype", ""))))
            elif len(waiting) < _MOST_VALUES and isinstance(value, list | tuple | Mapping):
                waiting += islice(value.values() if isinstance(value, Mapping) else value, _MOST_VALUES)
        return digest
    return None
