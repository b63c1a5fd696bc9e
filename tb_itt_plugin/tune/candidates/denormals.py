"""Numbers too small for the usual format, whose arithmetic is slow, taken as zero."""

from collections.abc import Iterator

from tb_itt_plugin.model.settings import ON
from tb_itt_plugin.tune.changes import Candidate, Change
from tb_itt_plugin.tune.evidence import Evidence


def propose(evidence: Evidence) -> Iterator[Candidate]:
    if evidence.settings.get("Flush denormals") != ON and evidence.denormal_share != 0:
        call = "torch.set_flush_denormal(True)"
        edit = f"Call `{call}` right after importing torch, before any thread has started."
        change = Change("denormals", call, overrides={"flush_denormals": True}, edit=edit, is_numeric=True)
        yield Candidate((change,), promise=0.02)
