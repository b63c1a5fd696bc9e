"""Learns from the steps that have ended, and corrects those that were cut or named before that was known."""

from tb_itt._backends.tasks import SCOPE_DOMAIN, STEP_DOMAIN, Task
from tb_itt._core.session import Session
from tb_itt._launch.steps.places import Loop, Place
from tb_itt._launch.steps.step import INFERENCE, MOST_INNER_UPDATES, TEST, Step

# Of those that begin at one place. Only a loop's first iteration is ever corrected.
_MOST_KEPT = 1024
_PIECE = Task(SCOPE_DOMAIN, "start of the first step")


class Hindsight:
    def __init__(self, session: Session) -> None:
        self._session, self._backend = session, session.backend
        self._kept: list[Step] = []

    def may_correct(self, first: Place, has_trained: bool) -> bool:
        """The next step that begins there."""
        return first.steps[has_trained] < (2 * MOST_INNER_UPDATES if has_trained else _MOST_KEPT)

    def step_ending(self, step: Step) -> None:
        if self.may_correct(step.first, step.has_trained):
            self._session.writer.in_turn(self._locate, step)
            self._kept.append(step)
            del self._kept[: -4 * _MOST_KEPT]
        step.first.steps[step.has_trained] += 1

    def step_ended(self, step: Step, program_has_trained: bool) -> None:
        first, loop, last = step.first, step.loop, step.last_call
        self._backend.notice(
            "steps-inferred",
            "Epochs, steps, phases and module paths were inferred from the program's loops, loaders, models and "
            "optimizers. For exact ones, use tb_itt.profile or a callback.",
            "info",
        )
        first.is_idle = not step.has_trained or bool(loop and step.feeder is None and not first.is_in(loop))
        if step.has_trained:
            if loop and first.has_trained:
                loop.has_turned = True
            elif loop:
                self._learn_loop(step, loop)
            first.has_trained = True
            return
        if last and step.evaluates and not last.place.ends_step.get(last.module, not last.place.is_in_method):
            last.place.ends_step[last.module] = True
        may_train = first.has_trained or (loop and (loop.trains or loop is first.foreseen))
        if step.has_training_call and program_has_trained and not may_train:
            self._backend.notice(
                "phase-guessed",
                "A model was called in training mode and with gradients, but no backward pass followed, so those "
                f"steps have the phase `{TEST}`. If they evaluate or act, put `with torch.no_grad():` around them.",
                "info",
            )

    def program_trains(self) -> None:
        for step in self._kept:
            if step.task and step.task.phase == INFERENCE:
                self._revise(step, Task(STEP_DOMAIN, f"{TEST}_step"), f"{TEST}_data_wait")

    def take_back(self, piece: Step, loop: Loop | None) -> None:
        if piece not in self._kept:
            return
        self._kept.remove(piece)
        self._revise(piece, _PIECE, "data_wait")
        for listener in self._session.listeners.step_taken_back:
            piece.task and listener(piece.task)
        whole = f"one iteration of the loop at {loop.source}" if loop else "all of a request's model calls"
        self._backend.notice(
            "steps-guessed",
            f"A step was taken to be {whole}. That showed only during the first, whose start is therefore the "
            f"scope `{_PIECE.name}`. To say what a step is, put `with prof.step():` around it, inside tb_itt.profile.",
            "info",
        )

    def _learn_loop(self, step: Step, loop: Loop) -> None:
        if step.is_drawn:
            loop.trains = loop.is_fed = True
            return
        turn = step.turns[loop.depth : loop.depth + 1]
        pieces = [
            each
            for each in self._kept
            if turn and each is not step and each.turns[loop.depth : loop.depth + 1] == turn
            if each.has_trained
            or (each.first_call and not (each.is_drawn or each.first_call.evaluates_in(loop)))
        ]
        inner = [each for each in pieces if each.loop is not loop and (each.optimizers or each.is_drawn)]
        is_apart = any(each.is_drawn or each.optimizers & step.optimizers for each in inner)
        if inner and (is_apart or loop.written.names_epochs or len(inner) > MOST_INNER_UPDATES):
            loop.yields = True
            return
        loop.trains = True
        for piece in pieces:
            piece.first.is_idle = False
            self.take_back(piece, loop)

    def _locate(self, step: Step) -> None:
        step.records = self._backend.locate_step()

    def _revise(self, step: Step, task: Task, wait_name: str) -> None:
        self._session.writer.in_turn(lambda: self._backend.revise_step(step.records, task, wait_name))
