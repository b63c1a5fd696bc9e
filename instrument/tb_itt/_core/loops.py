"""What `Profile.epochs` and `Profile.steps` return."""

import operator
from collections.abc import Iterable, Iterator, Sized
from typing import Generic, TypeVar, cast

from tb_itt._core.session import Session

Item = TypeVar("Item")


class _Loop(Generic[Item]):
    """Like what it wraps, it can be iterated again and has a length if that has one."""

    def __init__(self, session: Session, items: Iterable[Item]) -> None:
        self._session = session
        self._items = items

    def __len__(self) -> int:
        return len(cast(Sized, self._items))

    def __bool__(self) -> bool:
        return bool(self._items)


class Epochs(_Loop[Item]):
    def __iter__(self) -> Iterator[Item]:
        try:
            count = len(self)
        except (TypeError, OverflowError):
            count = None
        for position, item in enumerate(self._items):
            epochs_after = None if count is None else max(0, count - position - 1)
            epoch = self._session.begin_epoch(_number_of(item, position), epochs_after)
            try:
                yield item
            finally:
                self._session.end(epoch)


def _number_of(item: object, position: int) -> int:
    try:
        return operator.index(cast(int, item))
    except TypeError:
        return position


class Steps(_Loop[Item]):
    def __init__(self, session: Session, batches: Iterable[Item], phase: str) -> None:
        super().__init__(session, batches)
        self._phase = phase

    def __iter__(self) -> Iterator[Item]:
        # A task cannot be taken back, so a step begins only when its batch is in hand. The first wait
        # includes starting the iterator, which is when a DataLoader starts its workers.
        steps, phase = self._session.light, self._phase
        task = steps.begin_wait(phase)
        try:
            for batch in self._items:
                task = steps.begin_step(phase, task, batch)
                # The program may drop its batch in the middle of the step.
                handed = [batch]
                del batch
                yield handed.pop()
                task = steps.end_and_wait(task, phase)
        finally:
            steps.end(task)
