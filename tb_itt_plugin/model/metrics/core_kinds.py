"""On a hybrid CPU, VTune puts a kind of core into a metric's heading, as one level of its path."""

import re

MAIN_CORES = "P-cores"

_LEVEL = re.compile(r"(?:^|:)[^:]*\((P|E|LP ?E)-core\)(?=:|\(%\)|$)", re.I)


def core_kind(heading: str) -> str | None:
    match = _LEVEL.search(heading)
    return f"{match[1].upper()}-cores" if match else None


def without_core_kind(heading: str) -> str:
    return _LEVEL.sub("", heading).removeprefix(":")
