"""What gets recorded for a seed, and what counts as the right answer."""

import random
import re
from dataclasses import dataclass
from typing import Any

MODELS = ("cnn", "transformer", "lstm", "mlp")
LEAST_SLOWDOWN = 0.10
_PLAIN_RUNS = 5
_BUSY_RUNS = 2

_WAIT = {"name": "waiting for data"}
_IN_BLOCK = {"module": r"BLOCK(\..*)?"}
# For each function in `plants`, patterns that the first cause's fields must match.
TRUTHS: dict[str, dict[str, str]] = {
    "loader_sleeps": _WAIT | {"phase": "train"},
    "loader_computes": _WAIT | {"phase": "train"},
    "loader_stalls": _WAIT | {"phase": "train"},
    "module_sleeps": {"module": "BLOCK", "name": "BLOCK"},
    "module_runs_python": {"module": "BLOCK", "name": "BLOCK"},
    "strided_copy": {"module": "BLOCK", "name": "aten::copy_"},
    "tiny_ops": {"module": "BLOCK"},
    "block_repeats": _IN_BLOCK,
    "block_in_float64": _IN_BLOCK,
    "backward_sleeps": {"name": "AuditBackward"},
    "input_grows": {"module": "augment", "name": "aten::sort"},
    "scope_gains_op": {"module": "augment", "name": "aten::normal_"},
    "logging_blocks": {"module": "log", "name": "log"},
    "history_leaks": {"module": "log", "name": "aten::cat"},
    "step_collects_garbage": {"phase": "train", "name": "train_step"},
    "heavier_optimizer": {"module": r"Optimizer\.step.*"},
    "slow_test_loader": _WAIT | {"phase": "test"},
    "onednn_off": {"name": ".*conv.*"},
    "slow_test_metric": {"phase": "test", "name": "aten::median"},
    "saves_every_epoch": {"name": "between steps"},
    "thread_holds_the_gil": {"name": "waiting for the GIL"},
}
# The comparison was not tuned on these. Keep it so: they are the estimate for slowdowns that nobody foresaw.
HELD_OUT: dict[str, dict[str, str]] = {
    "block_checkpointed": _IN_BLOCK,
    "gradients_inspected": {"phase": "train", "name": "aten::histc"},
    "parameters_are_averaged": {"phase": "train", "name": "aten::lerp_"},
    "block_gets_more_rows": _IN_BLOCK,
    "block_gains_dropout": _IN_BLOCK,
}


@dataclass
class Case:
    """One run to record."""

    name: str
    model: str
    seed: int
    busy: bool = False
    plant: str | None = None
    block: str = ""
    first_epoch: int = 0
    wanted_slowdown: float = 0
    # Filled in by recording. The slowdown is measured on its own, with the two versions taking turns.
    slowdown: float | None = None
    process: int | None = None

    def is_true_cause(self, cause: dict[str, Any]) -> bool:
        patterns = (TRUTHS | HELD_OUT)[self.plant or ""]
        return all(
            re.fullmatch(pattern.replace("BLOCK", self.block), cause[field] or "")
            for field, pattern in patterns.items()
        )


def draw_cases(seed: int, models: list[str]) -> list[Case]:
    """In random order, so that runs to be compared are made at different times and by different processes."""
    chance = random.Random(seed)
    cases = []
    for model in models:
        cases += [Case(f"{model}-plain-{index}", model, seed) for index in range(_PLAIN_RUNS)]
        cases += [Case(f"{model}-busy-{index}", model, seed, busy=True) for index in range(_BUSY_RUNS)]
        cases += [
            Case(
                f"{model}-{plant}",
                model,
                seed,
                plant=plant,
                block=chance.choice(["block1", "block2"]),
                first_epoch=chance.choice([0, 0, 1, 2, 3]),
                wanted_slowdown=chance.uniform(0.12, 0.4),
            )
            for plant in TRUTHS | HELD_OUT
        ]
    chance.shuffle(cases)
    return cases
