"""Tables as dictionaries of equally long numpy arrays, and grouping over them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from tb_itt_plugin.model.recording import Ints, Mask

Array = NDArray[Any]
Columns = dict[str, Array]
# Columns, or a TypedDict that names them.
AnyColumns = Mapping[str, Any]
Typed = TypeVar("Typed", bound=AnyColumns)


class _Lazy(Mapping[str, Array]):
    """Tables side by side, each with its rows that count, or None for all. A later one hides an earlier's columns."""

    def __init__(self, *layers: tuple[AnyColumns, Array | None]) -> None:
        self._layers = layers
        self._copied: Columns = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._copied:
            for table, rows in reversed(self._layers):
                if name in table:
                    self._copied[name] = table[name] if rows is None else table[name][rows]
                    break
        return self._copied[name]

    def __contains__(self, name: object) -> bool:
        return any(name in table for table, _ in self._layers)

    def __iter__(self) -> Iterator[str]:
        return iter({name: None for table, _ in self._layers for name in table})

    def __len__(self) -> int:
        return len([*iter(self)])

    def __or__(self, others: AnyColumns) -> "_Lazy":
        return _Lazy(*self._layers, (others, None))

    @property
    def length(self) -> int:
        table, rows = self._layers[0]
        return length(table) if rows is None else len(rows)

    def taken(self, rows: Array | slice) -> "_Lazy":
        if isinstance(rows, slice):
            rows = np.arange(self.length)[rows]
        elif rows.dtype == bool:
            if rows.all():
                return self
            rows = np.flatnonzero(rows)
        return _Lazy(*((table, rows if own is None else own[rows]) for table, own in self._layers))


def lazily(columns: Typed) -> Typed:
    """For a wide table that is narrowed again and again: `take` then copies a column only when it is read.

    Columns are replaced with `|`, and never changed in place.
    """
    return columns if type(columns) is _Lazy else cast(Typed, _Lazy((columns, None)))


def take(columns: Typed, rows: Array | slice) -> Typed:
    if type(columns) is _Lazy:
        return cast(Typed, cast(_Lazy, columns).taken(rows))
    return cast(Typed, {name: values[rows] for name, values in columns.items()})


def concatenate(tables: Sequence[Typed]) -> Typed:
    """Keeps the columns of the first table."""
    if len(tables) == 1:
        return tables[0]
    return cast(Typed, {name: np.concatenate([table[name] for table in tables]) for name in tables[0]})


def length(columns: AnyColumns) -> int:
    return columns.length if type(columns) is _Lazy else len(next(iter(columns.values())))


def column(columns: AnyColumns, name: str) -> Array:
    """Of a typed table, by a name that is worked out, such as a metric's key."""
    return cast(Array, columns[name])


def evenly_spread(values: Array, most: int) -> Array:
    """With the first and the last."""
    places: Ints = np.linspace(0, len(values) - 1, min(len(values), most)).round().astype(np.int64)
    return values[places]


def changes(*keys: Array) -> Mask:
    """True for the first row, and wherever a key differs from the row before."""
    changed = np.zeros(len(keys[0]), bool)
    changed[:1] = True
    for key in keys:
        changed[1:] |= key[1:] != key[:-1]
    return changed


def numbered(values: Sequence[Any]) -> tuple[list[Any], Ints]:
    """The different values in order, with None last, and each value's place among them."""
    # In the order in which they came, since that is often nearly sorted.
    known = dict.fromkeys(values)
    has_none = known.pop(None, False) is None
    distinct = sorted(known) + [None] * has_none
    places = dict(zip(distinct, range(len(distinct)), strict=True))
    return distinct, np.fromiter(map(places.__getitem__, values), np.int64, len(values))


def dot(one: Array, other: Array) -> float:
    """`@` wakes BLAS's threads for a long vector, which takes milliseconds on a busy machine."""
    return float(np.einsum("i,i", one, other))


def median(values: Array) -> float:
    """As numpy's, whose checks take ten times as long as sorting a few hundred values."""
    ordered = np.sort(values)
    if not len(ordered) or np.isnan(ordered[-1]):
        return np.nan
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def nullable(values: Array) -> list[Any]:
    """With None for NaN."""
    return [own if own == own else None for own in values.tolist()]


def _sizes(starts: Ints, rows: int) -> Ints:
    return np.concatenate((starts[1:], [rows])) - starts


def first_maximum(values: Array, starts: Ints) -> Ints:
    """The position of the greatest value in each run of rows."""
    sizes = _sizes(starts, len(values))
    greatest = np.flatnonzero(values == np.repeat(np.maximum.reduceat(values, starts), sizes))
    return greatest[np.searchsorted(greatest, starts)]


def last_holding(start_ns: Ints, end_ns: Ints, times_ns: Ints) -> Ints:
    """Of ranges in the order of their starts, the last that holds each time, or -1."""
    # One more place at the end stands for "outside them all", and is reached as index -1.
    ends_ns = np.append(end_ns, np.iinfo(np.int64).max)
    outlasting = np.arange(-1, len(end_ns) - 1)
    outlasting[np.maximum.accumulate(end_ns) == end_ns] = -1
    rows = np.flatnonzero(outlasting >= 0)
    while len(rows := rows[ends_ns[outlasting[rows]] < end_ns[rows]]):
        outlasting[rows] = outlasting[outlasting[rows]]
    holder = np.searchsorted(start_ns, times_ns, side="right") - 1
    rows = np.arange(len(holder))
    while len(rows := rows[ends_ns[holder[rows]] <= times_ns[rows]]):
        holder[rows] = outlasting[holder[rows]]
    return holder


def _order(keys: Ints, size: int) -> Ints:
    """Of keys from 0 up to `size`, 16 bits at a time: numpy sorts those by radix, ten times faster than wider ones."""
    order = np.argsort(keys.astype(np.uint16), kind="stable")
    for shift in range(16, (size - 1).bit_length(), 16):
        order = order[np.argsort((keys >> shift).astype(np.uint16)[order], kind="stable")]
    return order


class Groups:
    """Rows grouped by integer keys, in the keys' order. A group's rows keep theirs."""

    def __init__(self, *keys: Array) -> None:
        combined = np.zeros(len(keys[0]), np.int64)
        size = 1
        for key in keys if len(combined) else ():
            low = int(key.min())
            span = int(key.max()) - low + 1
            if size * span >= 2**63:
                distinct, combined = np.unique(combined, return_inverse=True)
                size = len(distinct)
            combined = combined * span + (key.astype(np.int64) - low)
            size *= span
        self.order = _order(combined, size)
        self._starts = np.flatnonzero(changes(combined[self.order]))
        self.sizes: Ints = _sizes(self._starts, len(combined))
        # The first row of each group, to read its keys from.
        self.rows: Ints = self.order[self._starts]

    def sum(self, values: Array) -> Array:
        return np.add.reduceat(values[self.order], self._starts)

    def sum_known(self, values: Array, known: Mask) -> Array:
        """NaN for a group in which none is."""
        return np.where(self.any(known), self.sum(np.where(known, values, 0)), np.nan)

    def any(self, holds: Mask) -> Mask:
        return np.logical_or.reduceat(holds[self.order], self._starts)

    def min(self, values: Array) -> Array:
        return np.minimum.reduceat(values[self.order], self._starts)

    def max(self, values: Array) -> Array:
        return np.maximum.reduceat(values[self.order], self._starts)

    def argmax(self, values: Array, *ties: Array) -> Ints:
        """Of equal rows, the one with the greatest of the next values, which are whole numbers, or else the first."""
        for further in ties:
            values = np.where(values == self.spread(self.max(values)), further.astype(np.int64), -(2**63))
        return self.order[first_maximum(values[self.order], self._starts)]

    def members(self) -> list[Ints]:
        return np.split(self.order, self._starts[1:]) if len(self._starts) else []

    def spread(self, per_group: Array) -> Array:
        """Gives each row its group's value."""
        per_row = np.empty(len(self.order), per_group.dtype)
        per_row[self.order] = np.repeat(per_group, self.sizes)
        return per_row
