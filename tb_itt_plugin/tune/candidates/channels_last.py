"""The layout that oneDNN's convolutions work in, so that none has to be reordered."""

from collections.abc import Iterator

from tb_itt_plugin.tune.changes import Candidate, Change
from tb_itt_plugin.tune.evidence import Evidence


def propose(evidence: Evidence) -> Iterator[Candidate]:
    is_contiguous = evidence.settings.get("Memory format", "contiguous") == "contiguous"
    if is_contiguous and evidence.share_of("conv2d") > 0.03:
        edit = "Once the model is made, call `model.to(memory_format=torch.channels_last)`."
        change = Change(
            "layout", "channels_last", overrides={"channels_last": True}, edit=edit, is_numeric=True
        )
        yield Candidate((change,), promise=evidence.share_of("conv", "pool", "batch_norm") / 3)
