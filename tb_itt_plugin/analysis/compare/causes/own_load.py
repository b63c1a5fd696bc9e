"""The program's own threads or processes, which take the cores from its steps."""

import re

import numpy as np

from tb_itt_plugin.analysis.compare.changes import IN_STEP, Change, Evidence
from tb_itt_plugin.analysis.compare.headline import joined
from tb_itt_plugin.analysis.compare.python.wording import as_rival
from tb_itt_plugin.analysis.compare.result import Cause, Difference, RichText

_MUCH = 0.3
_NAME = "waiting for a core"
_SUFFIX = re.compile(r"_?(-[0-9a-f]{8})?\.so\b.*")


def explain(evidence: Evidence, changes: list[Change]) -> list[Change]:
    machine = evidence.clock.main.machine
    old_s, new_s = machine.own_wait_s
    taken = [own for own in changes if own.place in (*IN_STEP, "gap") and not own.facts]
    delta_s = evidence.programs_s(taken)
    if not (evidence.is_telling(changes, taken) and (new_s - old_s) / delta_s >= _MUCH):
        return changes
    cpus = machine.limits[int(delta_s > 0)].cpus
    search = evidence.searches.get(evidence.phases[0].name)
    rival = search and search.busiest_beside(float(np.sign(delta_s)), with_workers=True)
    name, source = as_rival(rival) if rival else (_native_rival(evidence, delta_s), None)
    cause = Cause("threads", "code", 0, [_NAME], category="threads", name=_NAME, source=source)
    cause.remark = joined([", behind "], name, [f", on {cpus:g} CPUs" if cpus and cpus > 1 else ""])
    cause.timings = [
        Difference("Waiting for a core, a step", old_s, new_s, "s", "Added up over the threads.")
    ]
    return evidence.explained(changes, taken, cause)


def _native_rival(evidence: Evidence, delta_s: float) -> RichText:
    """A library with a pool of threads of its own, such as NumPy's BLAS, runs no Python to be sampled."""
    new_s = evidence.new_code_s(delta_s, lambda key, own: {key.domain: own.pool_ns}) or {}
    library = max(new_s, key=new_s.__getitem__, default="")
    if not library or new_s[library] < _MUCH * abs(delta_s):
        return ["the program's own threads and processes"]
    return ["the threads of ", _SUFFIX.sub("", library)]
