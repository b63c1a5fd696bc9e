"""A file's lines, without the messages that VTune prints around a report."""

import json
import re
from dataclasses import dataclass, field
from typing import NamedTuple

MAX_LINE_LENGTH = 100_000

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_BINARY = re.compile(r"[\0-\x06]")
# Progress is padded to 79 columns and ended by a CR. Where that is lost, the report follows on the same line.
_PROGRESS = re.compile(r'(?:"?(?:vtune|amplxe): [^%:]{1,30}\d+ %|^Generating a report) ?.*?(?: {2,}|$)')
_MESSAGE = re.compile(r'"?(?:(?:vtune|amplxe): |war:|Column filter is ON)')
_ERROR = re.compile(r'"?(?:vtune|amplxe): (?:Fatal |Internal )?error', re.I)
_LOSS = re.compile(r"data limit|were lost|data loss", re.I)


class Line(NamedTuple):
    number: int
    text: str
    ended: bool = True  # False for a last line without a line break, which may have been cut short.


@dataclass
class Output:
    lines: list[Line] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)  # Warnings that some data was not collected.
    overlong: list[int] = field(default_factory=list)  # The numbers of lines that were too long to look at.
    from_vtune: bool = False


def is_blank(content: bytes) -> bool:
    """Nothing but white space and a byte order mark."""
    return not content.strip(b"\0\t\r\n \xef\xbb\xbf\xfe\xff")


def split(content: bytes) -> Output | None:
    """None if the content is not text."""
    from bs4 import UnicodeDammit

    if is_blank(content):
        return Output()
    # The first that fits. Statistics would let a report's other rows decide how a name is spelt.
    encodings = [json.detect_encoding(content), "cp1252", "latin-1"]
    decoded = UnicodeDammit(content, user_encodings=encodings).unicode_markup
    if decoded is None or _BINARY.search(decoded, 0, 4096):
        return None
    output = Output()
    # Web pages and mail keep a report's columns with no-break spaces.
    plain = _COLOUR.sub("", decoded).replace("\ufeff", "").replace("\u00a0", " ")
    texts = re.split(r"\r*\n|\r", plain)
    for number, text in enumerate(texts, 1):
        if len(text) > MAX_LINE_LENGTH:
            output.overlong.append(number)
            continue
        progress = 0
        if "vtune: " in text or "amplxe: " in text or text.startswith("Generating"):
            text, progress = (text, 0) if _ERROR.match(text) else _PROGRESS.subn("", text)
        if _MESSAGE.match(text):
            output.from_vtune = True
            if _ERROR.match(text):
                output.errors.append(text.strip()[:300])
            elif _LOSS.search(text):
                output.losses.append(text.strip()[:300])
        elif progress and not text.strip():
            output.from_vtune = True
        elif not text.startswith("```"):  # The fence of a report that was copied out of Markdown.
            output.lines.append(Line(number, text, number < len(texts)))
    return output
