"""A capture's note, command line and commit."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

from tb_itt_plugin.importers.capture.journal import Journal
from tb_itt_plugin.model.origin import Origin

_COMMIT = re.compile(rb"([0-9a-f]{40,64})\n(?:(clean|dirty)\n)?")


def read_origin(capture: Path, journal: Journal) -> Origin:
    answer = None
    with suppress(OSError):
        answer = _COMMIT.match((capture / "commit").read_bytes())
    command = journal.command or _released_command(journal.private.get("Command", ""))
    return Origin(
        note=journal.start.options.note if journal.start else None,
        command=command,
        arguments=journal.arguments or command,
        commit=answer[1].decode() if answer else None,
        dirty=answer[2] == b"dirty" if answer and answer[2] else None,
    )


def _released_command(line: str) -> list[str]:
    """Earlier releases kept its first 500 characters, and masked nothing."""
    if not line:
        return []
    from tb_itt._for_viewer import masked_command, masked_text

    try:
        return masked_command(shlex.split(line))
    except ValueError:
        return masked_text(line).split()
