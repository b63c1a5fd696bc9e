"""Autocast, on a CPU that multiplies bfloat16 itself."""

from collections.abc import Iterator

from tb_itt_plugin.model.settings import OFF
from tb_itt_plugin.tune.changes import Candidate, Change
from tb_itt_plugin.tune.evidence import Evidence


def propose(evidence: Evidence) -> Iterator[Candidate]:
    settings = evidence.settings
    is_native = any(name in str(settings.get("Vector extensions")) for name in ("BF16", "AMX"))
    is_float32 = (
        settings.get("Autocast", OFF) == OFF and settings.get("Parameter dtype", "float32") == "float32"
    )
    share = evidence.share_of("mm", "matmul", "linear", "conv", "attention", "lstm", "rnn")
    if is_native and is_float32 and share > 0.15:
        edit = 'Call the model inside `with torch.autocast("cpu", dtype=torch.bfloat16):`, and `.float()` its result.'
        overrides = {"autocast": "bfloat16"}
        change = Change("autocast", "bfloat16 autocast", overrides=overrides, edit=edit, is_numeric=True)
        yield Candidate((change,), promise=share / 2)
