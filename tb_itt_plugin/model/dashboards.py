"""A dashboard: panels, each named by its ID and by the link of the view that it was pinned from."""

from collections.abc import Callable
from typing import Annotated

import msgspec

from tb_itt_plugin.model.notices import InputError

FORMAT = "tb-itt dashboard"
VERSION = 1
MAX_BYTES = 1 << 20

Link = dict[str, str | int]


class Panel(msgspec.Struct):
    panel: str
    """The id of a panel in the link's view."""
    link: Link
    title: str = ""
    notes: str = ""

    @property
    def keys(self) -> dict[str, str]:
        """The link as an address holds it."""
        return {key: str(value) for key, value in self.link.items()}


class Dashboard(msgspec.Struct, kw_only=True):
    format: str
    version: int
    title: str = ""
    notes: str = ""
    panels: Annotated[list[Panel], msgspec.Meta(max_length=200)] = []

    def with_links(self, edit: Callable[[dict[str, str]], dict[str, str]]) -> "Dashboard":
        panels = [msgspec.structs.replace(panel, link=edit(panel.keys)) for panel in self.panels]
        return msgspec.structs.replace(self, panels=panels)


class _Versioned(msgspec.Struct):
    format: str = ""
    version: int = 0


def parse_dashboard(content: bytes) -> Dashboard:
    if len(content) > MAX_BYTES:
        raise InputError(f"A dashboard may take {MAX_BYTES // 1024:,} kB at most.")
    try:
        text = content.decode("utf-8-sig")
        head = msgspec.json.decode(text, type=_Versioned)
        if head.format == FORMAT and 1 <= head.version <= VERSION:
            return msgspec.json.decode(text, type=Dashboard)
    except (UnicodeError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"This is not a valid dashboard: {error}.") from error
    if head.format == FORMAT and head.version > VERSION:
        raise InputError(
            f"The dashboard has version {head.version}, and this tb-itt reads up to {VERSION}. Upgrade it."
        )
    raise InputError(f'This is not a dashboard: it lacks "format": "{FORMAT}" and a version.')


def dashboard_file(dashboard: Dashboard) -> bytes:
    """One key to a line, so that changes read well in git."""
    return msgspec.json.format(msgspec.json.encode(dashboard), indent=2) + b"\n"
