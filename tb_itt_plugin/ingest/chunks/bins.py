"""Groups many rows into few without sorting them."""

import numpy as np

from tb_itt_plugin.model.arrays.columns import Array
from tb_itt_plugin.model.recording import Ints

# A table of all possible keys costs less than a sort while it has at most so many places for each row.
_PLACES_A_ROW = 16


class Bins:
    """Rows by integer keys, in the keys' order. There must be at least one row."""

    def __init__(self, *keys: Array) -> None:
        rows = len(keys[0])
        self._bin, self._count = np.zeros(rows, np.int64), 1
        for key in keys:
            low = int(key.min())
            if (span := int(key.max()) - low + 1) == 1:
                continue
            if self._count > 1:
                if self._count * span > _PLACES_A_ROW * rows:
                    self._drop_empty()
                self._bin *= span
            self._bin += key - low if low else key
            self._count *= span
        self._drop_empty()

    def any_rows(self) -> Ints:
        """One of each bin, to read its keys from."""
        rows = np.empty(self._count, np.int64)
        rows[self._bin] = np.arange(len(self._bin))
        return rows

    def sizes(self) -> Ints:
        return np.bincount(self._bin, minlength=self._count)

    def sum(self, values: Array, rows: Ints | slice = slice(None)) -> Ints:
        sums = np.zeros(self._count, np.int64)
        np.add.at(sums, self._bin[rows], values[rows].astype(np.int64, copy=False))
        return sums

    def max(self, values: Ints) -> Ints:
        greatest = np.full(self._count, np.iinfo(np.int64).min)
        np.maximum.at(greatest, self._bin, values)
        return greatest

    def argmax(self, values: Ints) -> Ints:
        """Of equal rows, the first."""
        rows = np.flatnonzero(values == self.max(values).take(self._bin))
        first = np.full(self._count, len(values))
        np.minimum.at(first, self._bin[rows], rows)
        return first

    def _drop_empty(self) -> None:
        if self._count > _PLACES_A_ROW * len(self._bin):
            used, self._bin = np.unique(self._bin, return_inverse=True)
        else:
            is_used = np.zeros(self._count, bool)
            is_used[self._bin] = True
            used, numbers = np.flatnonzero(is_used), np.empty(self._count, np.int64)
            numbers[used] = np.arange(len(used))
            self._bin = numbers.take(self._bin)
        self._count = len(used)
