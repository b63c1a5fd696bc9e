"""Fetches all that a comparison by steps reads, so that the rest of it is arithmetic on tables."""

from dataclasses import dataclass, replace

from tb_itt_plugin.analysis.compare.keys import Keys
from tb_itt_plugin.analysis.compare.steps import Phase, sampled
from tb_itt_plugin.runs import op_calls, step_calls
from tb_itt_plugin.runs.selection import Selection


@dataclass
class Inputs:
    """Of one selection. A phase goes by its name in the second."""

    keys: Keys
    calls: dict[tuple[str, bool], step_calls.Calls]  # By phase, and whether the steps have op detail.
    # Warm-up steps count, since they may be the only ones with shapes.
    facts: dict[str, list[op_calls.NodeFacts]]
    between_steps: step_calls.Calls | None
    is_sampled: bool
    other_python_threads: step_calls.OtherThreads | None
    threads: int | None
    cpus: int | None
    first_epoch: int | None


def fetch(selection: Selection, side: int, keys: Keys, phases: list[Phase]) -> Inputs:
    """`side` is 0 for the first selection, and 1 for the second."""
    run = selection.run
    in_phase = {phase.name: replace(selection, phase=phase.names[side]) for phase in phases}
    return Inputs(
        keys,
        {
            (phase.name, has_ops): step_calls.in_steps(run, sampled(pair[side]))
            for phase in phases
            for has_ops, pair in ((True, phase.detailed), (False, phase.plain))
            if pair
        },
        {phase.name: op_calls.node_facts(in_phase[phase.name]) for phase in phases if phase.detailed},
        None if selection.phase else step_calls.between_steps(selection),
        any(info.sample_period_ns for info in run.shown.infos),
        step_calls.other_python_threads(in_phase[phases[0].name]),
        _agreed({own.intra_op_threads for own in selection.machines}),
        _agreed({own.usable_cpus for own in selection.machines}),
        selection.epoch if selection.epoch is not None else min(run.epochs, default=None),
    )


def _agreed(values: set[float | None]) -> int | None:
    """None unless the selected processes agree."""
    known = [value for value in values if value is not None]
    return int(known[0]) if len(known) == 1 else None
