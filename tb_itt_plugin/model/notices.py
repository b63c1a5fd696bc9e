"""What the user is told when data was dropped, repaired, inferred or could not be read."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["info", "warning", "error"]

# That a machine has no hardware counters is no news about a run, so only the Hardware view and the doctor tell it.
NO_COUNTERS = "no-pmu"


@dataclass(frozen=True)
class Notice:
    """One fact about the data, with what to do about it."""

    code: str  # Stable and kebab-case, for scripts.
    text: str
    severity: Severity = "warning"


class InputError(ValueError):
    """A file, selection or parameter that cannot be used. The message names the cause and the remedy."""


class CacheDamagedError(Exception):
    """An entry lost or spoilt a file while it was open. It has been removed, and opening again rebuilds it."""
