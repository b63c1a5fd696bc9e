"""Learns shapes, call sites and the forward op behind each backward node, which ITT does not carry.

A few steps of each phase are described in full. Every other step with ops gets a signature, made of its ops and
the shapes of its inputs, and the viewer gives it the description that has the same one.
"""

import threading
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tb_itt import _collector
from tb_itt._shapes.execution_trace import ExecutionTrace
from tb_itt._shapes.source_lines import SourceLines
from tb_itt._tasks import OVERHEAD_DOMAIN, Batch, Task

if TYPE_CHECKING:
    from tb_itt._capture_backend import CaptureBackend

MOST_OPS = 100_000
_MOST_DESCRIPTIONS = 4
_SHARE_OF_BUDGET = 20
_DOUBLE_HOLDS = 2**52


@dataclass
class _Phase:
    tries: int = 0
    signatures: set[int] = field(default_factory=set)
    inputs: int | None = None  # Of the last described step.
    last_signature: int | None = None
    wants_another: bool = True


class Describer:
    def __init__(self, backend: "CaptureBackend", max_bytes: int) -> None:
        self._backend = backend
        self._collector = backend.collector
        self._room_bytes = max_bytes // _SHARE_OF_BUDGET
        self._thread = threading.get_ident()
        self._phases: dict[str, _Phase] = defaultdict(_Phase)
        self._sequences = _collector.Sequences()
        self._step: Batch | None = None
        self._first_record = 0
        self._running: tuple[ExecutionTrace, SourceLines] | None = None
        self._finished: tuple[ExecutionTrace, dict[str, object]] | None = None
        self.has_described = False

    def step_began(self, step: Batch) -> None:
        if threading.get_ident() != self._thread:
            return
        # A step with others inside it is like no other.
        self.give_up()
        self._step = step if step.has_ops else None
        if not step.has_ops:
            return
        self._collector.tbitt_take_sequences(self._sequences)
        self._first_record = self._collector.tbitt_position()
        phase = self._phases[step.phase]
        if phase.wants_another and phase.tries < _MOST_DESCRIPTIONS and self._room_bytes > 0:
            phase.tries += 1
            if trace := ExecutionTrace.start():
                self._backend.reading("untimed", 1)
                limit = self._first_record + 2 * MOST_OPS
                self._running = trace, SourceLines(self._collector.tbitt_position, limit, self._too_long)

    def step_ending(self, step: Batch) -> None:
        if step is not self._step:
            return
        running, self._step = self._stop(), None
        self._collector.tbitt_take_sequences(self._sequences)
        end_record, phase = self._collector.tbitt_position(), self._phases[step.phase]
        # Where no input was seen, nothing says that another step's shapes are the same.
        inputs = end_record if step.inputs is None else step.inputs
        signature = hash((self._sequences.all, inputs)) % _DOUBLE_HOLDS
        marks = {
            "first_record": self._first_record,
            "end_record": end_record,
            "signature": signature,
            "backward_signature": self._sequences.backward % _DOUBLE_HOLDS,
        }
        if step.has_ops:
            for key, value in marks.items():
                self._backend.reading(key, value)
        if running and step.has_ops:
            self._finished = running[0], {**marks, "lines": running[1].lines}
            phase.signatures.add(signature)
            phase.inputs = step.inputs
        elif running:
            running[0].discard()
        # The first step often differs from the rest, as when it sets up the optimizer's state.
        is_news = step.inputs == phase.inputs or signature == phase.last_signature or not phase.signatures
        may_repeat = step.inputs is not None or phase.tries < 2
        phase.wants_another = signature not in phase.signatures and is_news and may_repeat and not running
        phase.last_signature = signature

    def step_ended(self) -> None:
        if self._finished is None or threading.get_ident() != self._thread:
            return
        (trace, entry), self._finished = self._finished, None
        task = Task(OVERHEAD_DOMAIN, "tb-itt: noting shapes")
        self._backend.begin(task)
        try:
            written_bytes = self._backend.keep_line("descriptions", entry | trace.read(), self._room_bytes)
            self._room_bytes = self._room_bytes - written_bytes if written_bytes else 0
            self.has_described |= bool(written_bytes)
            if not written_bytes:
                self._tell("their description would take too much of max_bytes")
        except (OSError, ValueError, LookupError, TypeError) as error:
            self._tell(f"torch's execution trace could not be read ({error})")
        finally:
            trace.discard()
            self._backend.end(task, ())

    def give_up(self) -> None:
        if threading.get_ident() == self._thread and (running := self._stop()):
            running[0].discard()

    def after_fork(self) -> None:
        if self._running:
            self._running[0].leave_to_parent()
            self._running[1].stop()
        self._running = self._finished = None
        self._thread = 0

    def _stop(self) -> tuple[ExecutionTrace, SourceLines] | None:
        running, self._running = self._running, None
        if running:
            running[1].stop()
            running[0].stop()
        return running

    def _too_long(self) -> None:
        self.give_up()
        if self._step:
            self._phases[self._step.phase].tries = _MOST_DESCRIPTIONS
        self._tell(f"they have more than {MOST_OPS:,} ops")

    def _tell(self, reason: str) -> None:
        text = f"Some steps have no shapes, FLOPs or backward modules, because {reason}."
        self._backend.notice("no-shapes", text, "info")
