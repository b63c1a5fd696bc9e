"""Gives every call path a key that means the same in another run. Self times by key add up to a step."""

from typing import NamedTuple

import numpy as np

from tb_itt_plugin.model.recording import Mask
from tb_itt_plugin.runs.run import Run


class Key(NamedTuple):
    role: str  # "op", "wait", or the role of the task that the time is in while no op runs.
    name: str
    place: str | None = None  # The innermost module or, outside modules, the innermost scope.
    backward: bool = False


WAIT = Key("wait", "waiting for data")
# Its name is the phase's, which differs when one phase is compared with another.
STEP = Key("step", "")
BLOCKED = Key("wait", "waiting for other ranks")
BETWEEN = Key("epoch", "between steps")

_OPS = ("op", "kernel", "task", "primitive")


class Keys(NamedTuple):
    """Indexed by node."""

    key: list[Key]
    # False where a node's time is folded into that of a task above it.
    is_call: list[bool]


def keys_of(run: Run, with_modules: bool, places_backward: bool) -> Keys:
    nodes = run.database.rows("SELECT parent, name, role, module, part FROM paths ORDER BY node")
    keys = Keys([], [])
    for (parent, name, role, module, part), is_loop in zip(nodes, loop_nodes(run).tolist(), strict=True):
        above = keys.key[parent] if parent >= 0 else STEP
        backward = part == "backward"
        place = (with_modules and (places_backward or not backward) and module) or above.place
        # A primitive is how its op is done. A reorder is work of another kind.
        is_detail = role == "primitive" and above.role == "op" and "reorder" not in name
        if part == "wait":
            key = WAIT
        elif is_loop:
            key = STEP
        elif is_detail or (role == "module" and not with_modules):
            key = above
        elif role in _OPS:
            key = Key("op", name, place, backward)
        else:
            key = Key(role, name, (with_modules and module) or name, backward)
        keys.key.append(key)
        keys.is_call.append(key is not above and key not in (WAIT, STEP))
    return keys


def loop_nodes(run: Run) -> Mask:
    """True for epochs and steps, and for numbered ranges such as ProfilerStep#3 that lost to better ones."""
    paths = run.paths
    numbered = paths["name"] != paths["name"][paths["stem"]]
    is_loop: Mask = np.isin(paths["role"], ("epoch", "step")) | numbered
    is_loop[paths["stem"][numbered]] = True
    return is_loop


def places_backward(run: Run) -> bool:
    """Whether every backward pass has its modules. If only some had, their ops would seem to move about."""
    lacking = {"backward-unplaced", "no-shapes", "shapes-damaged"}.intersection(
        notice.code for notice in run.notices
    )
    [(placed,)] = run.database.rows("SELECT EXISTS (FROM paths WHERE starts_backward AND module NOT NULL)")
    return placed and not lacking


def has_modules(run: Run) -> bool:
    return bool((run.paths["role"] == "module").any())
