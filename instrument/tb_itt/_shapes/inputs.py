"""A digest of the shapes in a batch, or in a model's arguments."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import islice

_MOST_VALUES = 256


def with_inputs(digest: int | None, inputs: object) -> int | None:
    """Adds to a digest. It stays None until an array has been seen."""
    waiting = [inputs]
    for value in waiting:
        if hasattr(type(value), "shape"):
            # Nested tensors have no one shape.
            with suppress(Exception):
                digest = hash((digest or 0, *value.shape, str(getattr(value, "dtype", ""))))  # type: ignore[attr-defined]
        elif len(waiting) < _MOST_VALUES and isinstance(value, list | tuple | Mapping):
            waiting += islice(value.values() if isinstance(value, Mapping) else value, _MOST_VALUES)
    return digest
