"""The ways of grouping timed calls into rows, as SQL over `named_calls` and its kin."""

import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Grouping:
    where: str
    name: str = "name"
    domain: str = "domain"
    # Splits rows of one name further.
    variant: str = "''"
    # True for the calls whose times add up to the row's total without counting any moment twice.
    outermost: str = "outermost"

    @property
    def key(self) -> str:
        return f"{self.name} AS row_name, {self.domain} AS row_domain, {self.variant} AS row_variant"


KEY = "row_name, row_domain, row_variant"

_NOT_SHAPE = json.dumps(dict.fromkeys(("module", "source", "allocated_bytes", "flops", "bytes", "kernels")))

CALL_GROUPINGS = {
    "task": Grouping("NOT echoes"),
    "op": Grouping("NOT echoes AND role IN ('op', 'primitive', 'kernel', 'task') AND domain <> 'Python'"),
    "scope": Grouping("role IN ('scope', 'mark')"),
    "module": Grouping("role = 'module'"),
    "shape": Grouping(
        "NOT echoes AND (facts ->> 'shapes' IS NOT NULL OR facts ->> 'problem' IS NOT NULL)",
        variant=f"json_merge_patch(facts, '{_NOT_SHAPE}')::TEXT",
    ),
    "thread": Grouping(
        "true",
        name="thread",
        domain="process",
        variant="track::TEXT",
        outermost="parent < 0",
    ),
}
