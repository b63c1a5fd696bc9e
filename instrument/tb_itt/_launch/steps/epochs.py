"""An epoch is an iteration of the loop around the training loop or, with no such loop, a pass over the loader.

Its task must begin before its first step's, so it begins on a guess, and is taken back if no training follows.
"""

from dataclasses import dataclass

from tb_itt._backends.tasks import Task
from tb_itt._core.session import Session
from tb_itt._launch.steps.places import Loop, Place, Trail


@dataclass
class _Epoch:
    task: Task | None
    loop: Loop | None
    turns: tuple[int, ...]
    is_sure: bool  # Its loop says so, whether or not it trains.
    has_steps: bool = False
    has_trained: bool = False
    step_loop: Loop | None = None
    feeder: int | None = None  # The ID of the iterator that it trains on.
    pass_is_over: bool = False


def _named_loop(place: Place, step_loop: Loop | None) -> Loop | None:
    around = place.loops[: step_loop.depth] if step_loop else place.loops
    return next((loop for loop in around if loop.written.names_epochs and not loop.trains), None)


def _epoch_loop(place: Place, step_loop: Loop | None, is_fed: bool) -> Loop | None:
    if named := _named_loop(place, step_loop):
        return named
    if step_loop is None or not step_loop.depth or (step_loop.written.names_epochs and not is_fed):
        return None
    around = place.loops[step_loop.depth - 1]
    return around if around.is_the_users or is_fed else None


class InferredEpochs:
    def __init__(self, session: Session, trail: Trail) -> None:
        self._session, self._trail = session, trail
        self._open: _Epoch | None = None
        self._number = 0

    @property
    def task(self) -> Task | None:
        return self._open.task if self._open else None

    def loop_at(self, place: Place, step_loop: Loop | None) -> Loop | None:
        """The one whose counter matters there."""
        loop = self._open and self._open.loop
        return loop if loop and place.is_in(loop) else _epoch_loop(place, step_loop, False)

    def step_coming(self, place: Place, step_loop: Loop | None, *, trains: bool, is_fed: bool) -> None:
        """Before its wait, if it has one. That it trains is a guess."""
        epoch, loop = self._open, _epoch_loop(place, step_loop, is_fed)
        is_sure = bool(loop and loop.written.names_epochs)
        if epoch and epoch.loop and place.is_in(epoch.loop):
            loop = epoch.loop
            is_sure = loop.written.names_epochs or (epoch.is_sure and _counts(loop))
            has_turned = not self._trail.is_still(loop, epoch.turns)
            is_new_pass = epoch.pass_is_over and is_fed and not is_sure
            if not (has_turned and is_sure) and not (trains and (has_turned or is_new_pass)):
                return
            is_a_pass = epoch.step_loop and epoch.step_loop.is_fed
            if loop.is_the_users and not (loop.written.names_epochs or is_a_pass):
                self._tell_of_guess(loop)
        elif epoch and not epoch.loop and not is_sure:
            is_elsewhere = not (epoch.step_loop and place.is_in(epoch.step_loop))
            is_new = (epoch.pass_is_over and is_fed) or (is_elsewhere and (is_fed or loop is not None))
            if not (trains and epoch.has_trained and is_new):
                return
        self.end()
        if is_sure or (trains and (is_fed or loop or (place.loops and not step_loop))):
            self._open = _Epoch(self._session.begin_epoch(self._number), loop, self._trail.turns, is_sure)

    def evaluated(self) -> None:
        if epoch := self._open:
            epoch.has_steps = True
            if not (epoch.is_sure or epoch.has_trained):
                self.end()

    def trained(
        self, place: Place, turns: tuple[int, ...], step_loop: Loop | None, feeder: int | None
    ) -> None:
        if (epoch := self._open) is None:
            return
        epoch.feeder = feeder or epoch.feeder
        # What was taken for the epochs' loop may have turned out to be the steps'.
        if epoch.has_trained and not (epoch.loop and epoch.loop is step_loop and step_loop.trains):
            return
        epoch.step_loop, epoch.turns = step_loop, turns
        epoch.loop = _epoch_loop(place, step_loop, epoch.feeder is not None)
        epoch.has_trained = epoch.is_sure = epoch.loop is not None or epoch.feeder is not None
        if not epoch.has_trained:
            self.end()

    def pass_ended(self, iterator: int) -> None:
        if self._open and self._open.feeder == iterator:
            self._open.pass_is_over = True

    def end(self) -> None:
        epoch, self._open = self._open, None
        if epoch is None:
            return
        if epoch.has_trained or (epoch.is_sure and epoch.has_steps):
            self._number += 1
        else:
            self._session.writer.in_turn(self._session.backend.retract, epoch.task)
        self._session.end(epoch.task)

    def _tell_of_guess(self, loop: Loop) -> None:
        self._session.backend.notice(
            "epochs-guessed",
            f"The loop at {loop.source} was taken to count the epochs, since it is the next around the steps. "
            "If another does, call that one's variable `epoch`, as in `for epoch in range(n):`.",
            "info",
        )


def _counts(loop: Loop) -> bool:
    return loop.is_the_users and loop.count() is not None
