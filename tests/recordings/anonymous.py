"""Takes out of a recording what belongs to the machine that made it."""

from pathlib import Path

from tests.recorder.journals import rewrite_journal

_REPLACEMENTS = {"private": {}, "process_space": "anonymous:1"}


def _without_private_facts(value):
    if isinstance(value, list):
        return list(map(_without_private_facts, value))
    if isinstance(value, dict):
        return {key: _REPLACEMENTS.get(key, _without_private_facts(own)) for key, own in value.items()}
    return Path(value).name if isinstance(value, str) and value.startswith("/") else value


def anonymise(folder):
    for name in ("journal", "labels", "descriptions"):
        for path in folder.rglob(name):
            rewrite_journal(path, _without_private_facts)
    # It is oneDNN's machine code, and `sites` has all that is read from it.
    for path in folder.rglob("code"):
        path.write_bytes(b"")
    # Their names end in the host's.
    for number, path in enumerate(sorted(folder.rglob("events.out.tfevents.*"))):
        path.rename(path.with_name(f"events.out.tfevents.{number}"))
