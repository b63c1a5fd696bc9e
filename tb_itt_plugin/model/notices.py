"""What the user is told when data was dropped, repaired, inferred or could not be read."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["info", "warning", "error"]


@dataclass(frozen=True)
class Notice:
    """One fact about the data, with what to do about it."""

    code: str  # Stable and kebab-case, for scripts.
    text: str
    severity: Severity = "warning"


class InputError(ValueError):
    """A file, selection or parameter that cannot be used. The message names the cause and the remedy."""
