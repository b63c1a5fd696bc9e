"""Chrome's trace event format, as torch.profiler and many other tools write it."""

import json
import re
from pathlib import Path

from tb_itt_plugin.importers import names
from tb_itt_plugin.importers.chrome.limits import MAX_HEADER_BYTES
from tb_itt_plugin.importers.packing import first_blocks, head_of
from tb_itt_plugin.model.recording import Recording
from tb_itt_plugin.model.sources import Progress, Source, file_fingerprint, remembered

# Torch lists every GPU and process group before its events.
HEAD_BYTES = 1 << 16

_TRACE_NAME = re.compile(r"\.trace\.json(\.gz)?$")
# What `tensorboard_trace_handler` writes: <worker>.<time>.pt.trace.json
_WORKER = re.compile(r"(.+?)(?:\.\d+)?\.pt\.trace\.json(?:\.gz)?")
_OBJECT = re.compile(
    r'\s*\{(?:\s*"schemaVersion"[^{]*?"deviceProperties"'
    r'|.*?"(?:traceEvents|systemTraceEvents|baseTimeNanoseconds|displayTimeUnit)")\s*:',
    re.DOTALL,
)
# A bare list of events, or one event to a line.
_LIST = re.compile(
    r'\s*(?:\[\s*\{(?=.*?"(?:ts|pid)"\s*:).*?|\{(?=[^\n]*?"(?:ts|pid)"\s*:)[^\n\[]*?)"ph"\s*:\s*"[A-Za-z]"',
    re.DOTALL,
)
# One object that may hold anything, as opposed to one on each line.
_ANY_OBJECT = re.compile(r'\s*\{\s*"(?!.*\}\r?\n\{)', re.DOTALL)
_EVENT = re.compile(rb'"ph"\s*:\s*"[A-Za-z]"[^{}]{0,4096}"(?:ts|pid)"\s*:')
_LIST_KEY = b'"traceEvents"'


def recognise(path: Path) -> Source | None:
    if not path.is_file() or not (_TRACE_NAME.search(path.name) or _looks_like_trace(path)):
        return None
    worker = _WORKER.fullmatch(path.name)
    return Source(path, "chrome", file_fingerprint(path), series=worker[1] if worker else None)


def read(source: Source, progress: Progress) -> Recording:
    from tb_itt_plugin.importers.chrome.trace import read_trace

    return read_trace(source.path, progress)


def _looks_like_trace(path: Path) -> bool:
    try:
        head = head_of(path, HEAD_BYTES)
        text = head.decode(json.detect_encoding(head), "replace")
        if _OBJECT.match(text) or _LIST.match(text):
            return True
        return len(head) == HEAD_BYTES and bool(_ANY_OBJECT.match(text)) and _has_events_further_on(path)
    except OSError:
        return False


@remembered
def _has_events_further_on(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - HEAD_BYTES, 0))
        if _EVENT.search(file.read()):
            return True
    # Vocabularies and annotations are large objects too.
    if names.is_ordinary(path.name):
        return False
    text = b""
    for block in first_blocks(path, MAX_HEADER_BYTES):
        text = text[-len(_LIST_KEY) :] + block.replace(b"\0", b"")
        if _LIST_KEY in text:
            return True
    return False
