"""torch.compile, unless steps do little but wait for data."""

from collections.abc import Iterator

from tb_itt_plugin.model.settings import NONE
from tb_itt_plugin.tune.changes import Candidate, Change
from tb_itt_plugin.tune.evidence import Evidence


def propose(evidence: Evidence) -> Iterator[Candidate]:
    if evidence.settings.get("Compilation", NONE) == NONE and not evidence.wait_share > 0.8:
        change = Change(
            "compile",
            "torch.compile",
            overrides={"compile": True},
            edit="Once the model is made, use `torch.compile(model)` in its place.",
            is_numeric=True,
            compiles=True,
        )
        yield Candidate((change,), promise=0.2)
