"""Which of the user's functions call an op. Described steps tell that exactly, however few the samples are."""

from collections import defaultdict

from tb_itt_plugin.analysis.compare.inputs import Inputs
from tb_itt_plugin.analysis.compare.keys import Key
from tb_itt_plugin.analysis.compare.python.samples import Function, Stacks

_MORE_OFTEN = 1.1

Callers = dict[Key, dict[Function | None, float]]


def callers_of(side: Inputs, stacks: Stacks, phase: str | None) -> Callers:
    """Calls in a step, in the forward direction. None stands for a function that was never sampled."""
    calls = [own for own in side.calls_a_step.get(phase or "", ()) if own.source]
    functions = {source: stacks.function_at(source or "") for source in {own.source for own in calls}}
    found: Callers = defaultdict(lambda: defaultdict(float))
    for call in calls:
        if (key := side.keys.key[call.node]).role == "op" and not key.backward:
            found[key][functions[call.source]] += call.count
    return found


def shares_of(key: Key, quick: Callers, slow: Callers) -> dict[Function, float]:
    """Each function's share of the calls that were added, or of all where none was."""
    old, new = quick[key], slow[key]
    added = {own: count - old[own] for own, count in new.items() if count > _MORE_OFTEN * old[own]} or new
    return {own: count / sum(added.values()) for own, count in added.items() if own}
