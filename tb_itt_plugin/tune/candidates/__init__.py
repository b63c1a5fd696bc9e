"""One file for each kind of candidate. Each has `propose`, which takes the evidence."""

from importlib import import_module
from pkgutil import iter_modules

from tb_itt_plugin.tune.changes import Candidate
from tb_itt_plugin.tune.evidence import Evidence


def candidates_for(evidence: Evidence) -> list[Candidate]:
    """The most promising first."""
    kinds = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    proposed = [candidate for kind in kinds for candidate in kind.propose(evidence)]
    return sorted(
        (own for own in proposed if own.on(evidence.base) != evidence.base), key=lambda own: -own.promise
    )
