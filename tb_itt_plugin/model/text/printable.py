"""Names come from files, so none may act as an escape sequence where it is printed."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def printable_json(text: str) -> str:
    """The same value. JSON itself escapes only the first 32 controls."""
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
