"""Mends one event of the invalid JSON that torch writes: it pastes names and values in unescaped."""

import json
import re
from collections.abc import Iterator

import msgspec

from tb_itt_plugin.importers.chrome.decoding.events import Event, decode_event

# The patterns below search ahead for a string's end, so their work must be bounded.
_MAX_REPAIR_BYTES = 1 << 16

# Torch writes the pid straight after the name, which tells where even a name full of quotes ends.
_NAME = re.compile(r'("name"\s*:\s*)"((?:(?!",\s*"(?:ph|cat|ts)":).){0,8192}?)"(?=,\s*"pid":)', re.DOTALL)
_VALUE = re.compile(r'("\s*:\s*)"(.{0,2048}?)"(?=\s*(?:,\s*"[^"\n]{0,64}"\s*:|\}))', re.DOTALL)
_TOKEN = re.compile(
    r'"(?P<string>(?:[^"\\]|\\.)*+)(?:"|\\?\Z)'
    r"|(?P<number>[-+]?\b(?:nan|inf(?:inity)?|N/A)\b)"
    r"|(?P<missing>:(?=\s*+[,}]))"
    r"|,(?=\s*+[,}\]])",
    re.DOTALL | re.IGNORECASE,
)
_ARGS = re.compile(rb',\s*"args"\s*:')


def is_event(text: bytes) -> bool:
    try:
        text.decode()  # The decoder does not check what it skips.
        decode_event(text)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return False
    return True


def repaired(text: bytes) -> bytes | None:
    return next(filter(is_event, _attempts(text)), None)


def without_args(text: bytes) -> bytes | None:
    """The event up to its args, if that says all that a range needs."""
    args = _ARGS.search(text)
    head = repaired(text[: args.start()] + b"}") if args else None
    event: Event | None = decode_event(head) if head else None
    return head if event and event.ts is not None and event.name is not None else None


def _attempts(damaged: bytes) -> Iterator[bytes]:
    """From the mildest repair to the boldest."""
    text = damaged.decode(errors="replace")
    yield text.encode()
    if len(damaged) > _MAX_REPAIR_BYTES:
        return
    text = _NAME.sub(_requote, text, count=1)
    yield text.encode()
    yield _TOKEN.sub(_mend_token, text).encode()
    yield _TOKEN.sub(_mend_token, _VALUE.sub(_requote, text)).encode()


def _requote(match: re.Match[str]) -> str:
    return match[1] + _quoted(match[2])


def _mend_token(match: re.Match[str]) -> str:
    if match["string"] is not None:
        return _quoted(match["string"])
    if match["number"]:
        return f'"{match["number"]}"'
    return ":null" if match["missing"] else ""


def _quoted(content: str) -> str:
    """One bad escape shows that the string was never escaped, so `\\n` in it is not a newline either."""
    try:
        msgspec.json.decode(f'"{content}"')
    except msgspec.DecodeError:
        return json.dumps(content, ensure_ascii=False)
    return f'"{content}"'
