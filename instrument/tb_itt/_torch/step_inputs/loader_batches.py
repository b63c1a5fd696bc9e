"""Counts the samples that a DataLoader drew for each batch, and knows the batch again when a step gets it."""

import sys
import weakref
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tb_itt._core.light_steps import LightSteps
from tb_itt._core.patches import RAISED, hook
from tb_itt._guard import Guard
from tb_itt._torch.step_inputs.arrays import Inputs, find_inputs
from tb_itt._torch.step_inputs.batch_size import size_of_drawn

# More than workers and frameworks read ahead, or a step accumulates.
_MOST_KEPT = 1024


@dataclass(slots=True, eq=False)
class Arrival:
    inputs: Inputs
    loader: int
    is_batched: bool  # By the loader. With `batch_size=None` it hands on what the dataset gives.
    size: int | None
    first_array: Callable[[], object] | None = None  # A weak reference.
    batch: int = 0  # Its ID, for a batch without arrays.
    step: object = None  # The first that used it.


class LoaderBatches:
    """On any thread."""

    def __init__(self, guard: Guard, light: LightSteps, arrived: Callable[[Arrival], None]) -> None:
        self._arrived = arrived
        self._drawn: OrderedDict[tuple[int, int], int] = OrderedDict()
        self._recent: OrderedDict[int, Arrival] = OrderedDict()
        data = sys.modules["torch"].utils.data
        self._stacking, self._iterated = data.default_collate, data.IterableDataset
        loaders, drawn = data.dataloader, self._indices_drawn
        hook(guard, loaders._SingleProcessDataLoaderIter, "_next_index", _the_iterator, drawn, unless=light)
        # What workers are asked for in a light step may arrive in a usual one.
        hook(guard, loaders._MultiProcessingDataLoaderIter, "_next_index", _the_iterator, drawn)
        hook(guard, loaders._BaseDataLoaderIter, "__next__", _the_iterator, self._fetched, unless=light)

    def among(self, arrays: list[Any]) -> Arrival | None:
        for array in arrays:
            arrival = self._recent.get(id(array))
            if arrival and arrival.first_array and arrival.first_array() is array:
                return arrival
        return None

    def _indices_drawn(self, iterator: Any, indices: Any) -> None:
        is_sized = isinstance(indices, list | tuple | range) or getattr(indices, "ndim", 0) == 1
        if is_sized and iterator._auto_collation:
            # Workers are asked ahead, and their tasks are numbered.
            _keep(self._drawn, (id(iterator), getattr(iterator, "_send_idx", 0)), len(indices))

    def _fetched(self, iterator: Any, batch: object) -> None:
        if batch is RAISED:
            return
        drawn = self._drawn.pop((id(iterator), getattr(iterator, "_rcvd_idx", 1) - 1), None)
        inputs, arrays = find_inputs(batch)
        arrival = Arrival(inputs, id(iterator._dataset), iterator._auto_collation, None, batch=id(batch))
        if not getattr(iterator, "_in_order", True):
            drawn = getattr(iterator._index_sampler, "batch_size", None)
        if arrival.is_batched and type(drawn) is int:
            may_be_short = isinstance(iterator._dataset, self._iterated) or not getattr(
                iterator, "_in_order", True
            )
            is_exact = iterator._drop_last or not may_be_short
            arrival.size = size_of_drawn(inputs, drawn, is_exact, iterator._collate_fn is self._stacking)
        if arrays and type(arrays[0]).__weakrefoffset__:
            arrival.first_array = weakref.ref(arrays[0])
            _keep(self._recent, id(arrays[0]), arrival)
        self._arrived(arrival)


def _the_iterator(iterator: Any) -> Any:
    return iterator


def _keep(recent: OrderedDict[Any, Any], key: object, value: object) -> None:
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > _MOST_KEPT:
        recent.popitem(last=False)
