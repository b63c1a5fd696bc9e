"""The tasks that the recorder itself makes, and each thread's stack of open ones."""

from dataclasses import dataclass, field
from typing import Any

EPOCH_DOMAIN = "tb_itt.epoch"
STEP_DOMAIN = "tb_itt.step"
WAIT_DOMAIN = "tb_itt.wait"
SCOPE_DOMAIN = "tb_itt.scope"
MODULE_DOMAIN = "tb_itt.module"
MARK_DOMAIN = "tb_itt.mark"
OVERHEAD_DOMAIN = "tb_itt.overhead"
LOADER_DOMAIN = "tb_itt.loader"
RECORD_DOMAIN = "tb_itt.record"
TORCH_DOMAIN = "PyTorch"


@dataclass(eq=False, slots=True)
class Task:
    domain: str
    name: str
    # What opened it, for ends that come without the task: a `scope`, or `range_push`.
    opener: object = None
    # The stack that holds it, while it is open.
    stack: "Stack | None" = None


@dataclass(eq=False, slots=True, kw_only=True)
class Batch(Task):
    """A step, or the wait before one."""

    phase: str
    wants_ops: bool  # What the schedule decided.
    was_due: bool = False  # Whether `every` picked it, even if there was no room.
    has_ops: bool = False  # Whether every op was recorded. Final once the step has ended.
    is_step: bool = True  # False once an inferred step has turned out to be none.
    gaps: int = 0  # The backend's count when it began.
    written_bytes: int = 0  # The same.
    clocks: Any = None  # The same.
    start_ns: int = 0  # Before the recorder did anything for it. 0 for a light one.


@dataclass(eq=False, slots=True)
class Stack:
    tasks: list[Task] = field(default_factory=list)
    # ITT ends a task only on its own thread, so an end from another waits here for that thread's next call.
    ended_elsewhere: list[Task] = field(default_factory=list)
    detail_is_off: bool = False  # Known to be, so that most steps need not switch it.
    # Between steps of its own it always emits, and the collector keeps what the schedule wants.
    follows: bool = False

    def innermost_batch(self) -> Batch | None:
        for task in reversed(self.tasks):
            if isinstance(task, Batch):
                return task
        return None
