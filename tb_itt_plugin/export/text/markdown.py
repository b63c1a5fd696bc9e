"""Text and names as Markdown that shows them as they are."""

import re
from collections.abc import Iterator, Sequence

from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.text.printable import printable


def notice_lines(notices: Sequence[Notice]) -> Iterator[str]:
    yield from (f"\n> {escaped(each.text)}" for each in notices if each.severity != "info")
    if notes := [f"- {escaped(each.text)}" for each in notices if each.severity == "info"]:
        yield from ("\n<details><summary>Notes</summary>\n", *notes, "\n</details>")


def escaped(text: str) -> str:
    """`@` and `#` would call people and issues, and `$` starts a formula."""
    return re.sub(r"([\\`*_\[\]<>|&~$@#]|:(?=//)|(?<=www)\.)", r"\\\1", printable(text))


def code(name: str) -> str:
    """Nothing is markup in a code span, which ends only at a run of backticks as long as its first."""
    text = printable(name) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text or text != text.strip() else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def code_in_cell(name: str) -> str:
    """A table is split at its pipes first. Renderers disagree on a backslash before one, so that is spelled out."""
    return code(name.replace("\\|", "\\x5c|")).replace("|", "\\|")
