"""Follows every step, on any thread, to the batches that it was given or fetched, or else to its model's arguments."""

import threading
import weakref
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from tb_itt._backends.capture import CaptureBackend
from tb_itt._backends.tasks import Batch
from tb_itt._core.light_steps import flat_arguments
from tb_itt._core.session import Session
from tb_itt._guard import guarded
from tb_itt._torch.step_inputs.arrays import MOST_ARRAYS, Inputs, find_inputs
from tb_itt._torch.step_inputs.batch_size import Layout, layout_of, size_from_shapes
from tb_itt._torch.step_inputs.known import InputKeys, PhaseInputs
from tb_itt._torch.step_inputs.lines import Facts, InputLines
from tb_itt._torch.step_inputs.loader_batches import Arrival, LoaderBatches

_MOST_REMEMBERED = 4096
_MOST_BATCHES = 4096


@dataclass(slots=True, eq=False)
class _Step:
    batch: Batch
    given: Inputs
    used: list[Arrival] = field(default_factory=list)  # Known to be its own.
    fetched: list[Arrival] = field(default_factory=list)  # Inside it, perhaps for a later step.
    reads_ahead: bool = False
    # Of the first model that it called.
    model: int = 0
    layout: Layout = Layout()  # noqa: RUF009
    arguments: Inputs = Inputs()  # noqa: RUF009
    calls: int = 0
    # By which a light step would know these inputs: of its batch, and of its first outermost module's arguments.
    keys: list[Hashable] = field(default_factory=list)
    outermost_calls: int = 0


class _Thread(threading.local):
    def __init__(self) -> None:
        self.steps: list[_Step] = []
        self.last_arrival: Arrival | None = None


class StepInputs:
    def __init__(self, session: Session, backend: CaptureBackend) -> None:
        self._session, self._thread = session, _Thread()
        self._lines = InputLines(session, backend)
        self._layouts: dict[int, tuple[weakref.ref[Any], Layout]] = {}
        self.guard = session.guard_for("batch sizes")
        self._loaders = LoaderBatches(self.guard, session.light, self._arrived)
        self._keys = InputKeys(self.guard)
        self._known: dict[str, PhaseInputs] = defaultdict(lambda: PhaseInputs(self._keys, self._step_began))
        session.known_inputs = lambda phase: own if (own := self._known[phase]).is_settled else None
        self.guard.on_stop(lambda: setattr(session, "known_inputs", None))
        self.guard.on_stop(session.light.stop)
        session.listeners.step_began.append(self._step_began)
        session.listeners.step_ending.append(self._step_ending)
        session.listeners.forked.append(self.guard.stop)

    @guarded
    def model_called(self, module: Any, arguments: Any) -> None:
        """Takes each outermost module, with its positional and its named arguments."""
        if not (steps := self._thread.steps):
            return
        step = steps[-1]
        step.outermost_calls += 1
        if step.keys == [None]:
            step.keys.append(self._keys.of(flat_arguments(*arguments)))
        if step.layout.has_weights and id(module) != step.model:
            return
        inputs, arrays = find_inputs(arguments)
        if (arrival := self._loaders.among(arrays)) and arrival.step is not step.batch:
            step.reads_ahead |= arrival.step is None and arrival not in step.fetched
            self._use(step, arrival)
        if id(module) == step.model:
            step.calls += 1
        # A transform or a loss stands in only until a model with weights is called.
        elif (layout := self._layout(module)).has_weights or not step.arguments.shapes:
            step.model, step.layout, step.arguments, step.calls = id(module), layout, inputs, 1

    def _layout(self, module: Any) -> Layout:
        known = self._layouts.get(id(module))
        if known is None or known[0]() is not module:
            if len(self._layouts) >= _MOST_REMEMBERED:
                self._layouts.clear()
            known = self._layouts[id(module)] = weakref.ref(module), layout_of(module)
        return known[1]

    def _arrived(self, arrival: Arrival) -> None:
        thread = self._thread
        thread.last_arrival = arrival
        if thread.steps and len(thread.steps[-1].fetched) < _MOST_BATCHES:
            thread.steps[-1].fetched.append(arrival)

    def _use(self, step: _Step, arrival: Arrival) -> None:
        """A batch that an earlier step had is not counted on top of this step's own."""
        if arrival.step is None or not step.used:
            step.used.append(arrival)
        arrival.step = arrival.step or step.batch

    @guarded
    def _step_began(self, batch: Batch, given: object) -> None:
        thread = self._thread
        arrival, thread.last_arrival = thread.last_arrival, None
        if given is None:
            inputs, arrival = Inputs(), None
        else:
            inputs, arrays = find_inputs(given)
            is_last = arrival and arrival.batch == id(given) and arrival.inputs == inputs
            arrival = self._loaders.among(arrays) or (arrival if is_last else None)
        thread.steps.append(step := _Step(batch, inputs))
        # A light step's loader was not watched, so nothing is learnt from it.
        if self._session.allows_light_steps and batch.start_ns:
            step.keys.append(self._keys.of(given))
        if arrival:
            self._use(step, arrival)

    @guarded
    def _step_ending(self, batch: Batch) -> None:
        steps = self._thread.steps
        if steps and steps[-1].batch is batch:
            step = steps.pop()
            line = self._lines.note(_facts_of(step))
            # The first of several batches says nothing of the others, and only its loader can count one of texts.
            batches = {*step.used, *step.fetched}
            if step.keys[:1] == [None] and (
                len(batches) > 1 or any(not own.inputs.shapes for own in batches)
            ):
                self._known[batch.phase].unsettle()
            elif step.keys:
                self._known[batch.phase].learn(step.keys[0], step.keys[-1], step.outermost_calls, line)


def _facts_of(step: _Step) -> Facts:
    batches = step.used
    if step.fetched and not step.reads_ahead:
        batches = batches + [each for each in step.fetched if each.step is None]
        for each in batches:
            each.step = each.step or step.batch
    # Of loaders that are zipped, the first counts.
    batches = [each for each in batches if each.loader == batches[0].loader]
    inputs = step.given if step.given.shapes or not batches else batches[0].inputs
    if len(batches) > 1:
        sizes = [own.size if own.is_batched else size_from_shapes(own.inputs, step.layout) for own in batches]
        shapes = tuple(shape for own in batches[:MOST_ARRAYS] for shape in own.inputs.shapes)[:MOST_ARRAYS]
        return Inputs(shapes), None if None in sizes else sum(filter(None, sizes)), None
    if batches and batches[0].is_batched:
        return inputs if inputs.shapes else step.arguments, batches[0].size, None
    if inputs.shapes:
        return inputs, None, step.layout
    # Several calls may be of new samples, of the same ones again, or of their next tokens.
    return step.arguments, None, step.layout if step.calls == 1 else None
