"""One kernel for a parameter's update, in place of several passes over it."""

from collections.abc import Iterator

from tb_itt_plugin.model.settings import ON
from tb_itt_plugin.tune.changes import Candidate, Change
from tb_itt_plugin.tune.evidence import Evidence

_FUSABLE = ("Adam", "AdamW", "SGD", "Adagrad")


def propose(evidence: Evidence) -> Iterator[Candidate]:
    name = evidence.settings.get("Optimizer")
    if (
        name in _FUSABLE
        and evidence.settings.get("Optimizer fused") != ON
        and evidence.optimizer_share > 0.05
    ):
        edit = f"Give `{name}` the argument `fused=True`, and no `foreach`."
        change = Change("fused", f"{name}(fused=True)", overrides={"fused": True}, edit=edit, is_numeric=True)
        yield Candidate((change,), promise=evidence.optimizer_share * 0.7)
