"""Debug modes that were left on, and oneDNN left off."""

from collections.abc import Iterator

from tb_itt_plugin.model.settings import OFF, ON
from tb_itt_plugin.tune.changes import Candidate, Change
from tb_itt_plugin.tune.evidence import Evidence

# The setting's label and its slow value, the override, and what to remove.
_SWITCHES = (
    (
        "Anomaly detection",
        ON,
        "anomaly_detection",
        "`torch.autograd.set_detect_anomaly(True)` or `detect_anomaly`",
    ),
    ("tracemalloc", ON, "tracemalloc", "`tracemalloc.start()` or `-X tracemalloc`"),
    ("oneDNN", OFF, "onednn", "`torch.backends.mkldnn.enabled = False`"),
    ("Deterministic algorithms", ON, "deterministic", "`torch.use_deterministic_algorithms(True)`"),
)


def propose(evidence: Evidence) -> Iterator[Candidate]:
    for label, slow, key, call in _SWITCHES:
        if evidence.settings.get(label) == slow:
            change = Change(
                key,
                f"{label} {ON if slow == OFF else OFF}",
                overrides={key: slow == OFF},
                edit=f"Remove {call}.",
                # The program asked for exact repeats.
                is_numeric=key == "deterministic",
            )
            yield Candidate((change,), promise=0.8)
