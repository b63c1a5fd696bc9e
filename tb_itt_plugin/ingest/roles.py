"""Tells from a task's domain and name what part it plays in training."""

import re
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

from tb_itt_plugin.model import labels
from tb_itt_plugin.model.labels import Label, Role


class Certainty(IntEnum):
    """A recording's epochs and steps are its most certain ones; the others are plain scopes."""

    NUMBERED = 0  # ProfilerStep#3, step_3, and inferred steps
    NAMED = 1  # train_step, epoch_3
    RECORDED = 2  # In the recorder's own domains.


class Meaning(NamedTuple):
    role: Role
    certainty: Certainty = Certainty.NAMED
    phase: str | None = None
    number: int | None = None
    # The name without its number, so that all epochs share one call tree.
    stem: str | None = None


# Of the steps and waits that ingest adds to a trace that marks none.
INFERRED_DOMAIN = "tb_itt.inferred"

LOOP_ROLES = (Role.EPOCH, Role.STEP, Role.WAIT)

# A trace may have hundreds of thousands of labels, which share these.
_PLAIN = {role: Meaning(role) for role in Role}
_DOMAIN_ROLES = {
    labels.SCOPE_DOMAIN: Role.SCOPE,
    labels.LOADER_DOMAIN: Role.SCOPE,
    labels.CHECKPOINT_DOMAIN: Role.SCOPE,
    labels.MODULE_DOMAIN: Role.MODULE,
    labels.MARK_DOMAIN: Role.MARK,
    labels.OVERHEAD_DOMAIN: Role.OVERHEAD,
}
_PHASES = "train|training|test|testing|val|valid|validation|eval|evaluation|predict|inference"
_EPOCH = re.compile(r"(epoch)[ _#:-]*?(-?\d{1,15})", re.IGNORECASE)
_NAMED_STEP = re.compile(rf"({_PHASES})[ _-]step(?:[ _#-]*(\d{{1,15}}))?", re.IGNORECASE)
_NAMED_WAIT = re.compile(rf"({_PHASES})_data_wait")
_NUMBERED_STEP = re.compile(r"(ProfilerStep|step|iteration)[ _#-]*(\d{1,15})", re.IGNORECASE)
# ITT does not tell torch's ops from record_function ranges; their names do.
_TORCH_OP = re.compile(r".*::.*|\w+Backward\w*|detach|CopySlices|graph_\d+_.*|(gloo|nccl|ccl):.*", re.DOTALL)


def meaning_of(label: Label) -> Meaning:
    name, domain = label.name, label.domain
    if label.role is not None:
        return _PLAIN[label.role]
    if domain in _DOMAIN_ROLES:
        return _PLAIN[_DOMAIN_ROLES[domain]]
    if domain == labels.STEP_DOMAIN:
        return Meaning(Role.STEP, Certainty.RECORDED, phase=name.removesuffix("_step"))
    if domain == labels.WAIT_DOMAIN:
        return Meaning(Role.WAIT, Certainty.RECORDED, phase=name.removesuffix("_data_wait"))
    if domain == INFERRED_DOMAIN and name.endswith("_step"):
        return Meaning(Role.STEP, Certainty.NUMBERED, phase=name.removesuffix("_step"))
    if domain.startswith("dnnl::primitive"):
        return _PLAIN[Role.PRIMITIVE]
    if match := _EPOCH.fullmatch(name):
        certainty = Certainty.RECORDED if domain == labels.EPOCH_DOMAIN else Certainty.NAMED
        return Meaning(Role.EPOCH, certainty, number=int(match[2]), stem=match[1])
    if match := _NAMED_STEP.fullmatch(name):
        stem = name[: match.end(1) + len("_step")] if match[2] else None
        return Meaning(Role.STEP, phase=match[1].lower(), stem=stem)
    if match := _NUMBERED_STEP.fullmatch(name):
        return Meaning(Role.STEP, Certainty.NUMBERED, phase="train", stem=match[1])
    if match := _NAMED_WAIT.fullmatch(name):
        return Meaning(Role.WAIT, phase=match[1])
    if name.startswith("enumerate(DataLoader)#"):
        return _PLAIN[Role.WAIT]
    if domain == labels.TORCH_DOMAIN:
        return _PLAIN[Role.OP if _TORCH_OP.fullmatch(name) else Role.SCOPE]
    return _PLAIN[Role.TASK]


def with_custom_functions(found: list[Label]) -> list[Label]:
    """The forward of an `autograd.Function` is an op that is named like a scope. Its backward node gives it away."""
    own = [label for label in found if label.domain == labels.TORCH_DOMAIN]
    names = {label.name for label in own}
    ops = {label.name for label in own if label.role is Role.OP}
    ops |= {name for name in names if f"{labels.BACKWARD_NODE}: {name}Backward" in names}
    return [
        replace(label, role=Role.OP)
        if label.role is None
        and label.domain == labels.TORCH_DOMAIN
        and label.name in ops
        and not _TORCH_OP.fullmatch(label.name)
        else label
        for label in found
    ]


def role_of(domain: str | None, name: str) -> Role:
    """For a report's row, which seldom says its domain."""
    from_torch = name.startswith(("aten::", "autograd::", "torch::", "c10d::")) or re.search(
        r"Backward\d$", name
    )
    return meaning_of(Label(name, domain or (labels.TORCH_DOMAIN if from_torch else ""))).role
