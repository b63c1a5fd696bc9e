"""Chrome's trace event format, as torch.profiler and many other tools write it."""

import json
import re
import zlib
from pathlib import Path

from tb_itt_plugin.importers.chrome.decoding.blocks import GZIP_MAGIC
from tb_itt_plugin.model.recording import Recording
from tb_itt_plugin.model.sources import Progress, Source, file_fingerprint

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


def recognise(path: Path) -> Source | None:
    if not path.is_file() or not (_TRACE_NAME.search(path.name) or _starts_like_trace(path)):
        return None
    worker = _WORKER.fullmatch(path.name)
    return Source(path, "chrome", file_fingerprint(path), series=worker[1] if worker else None)


def read(source: Source, progress: Progress) -> Recording:
    from tb_itt_plugin.importers.chrome.trace import read_trace

    return read_trace(source.path, progress)


def _starts_like_trace(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        if head.startswith(GZIP_MAGIC):
            head = zlib.decompressobj(wbits=31).decompress(head, HEAD_BYTES)
    except (OSError, zlib.error):
        return False
    text = head.decode(json.detect_encoding(head), "replace")
    return bool(_OBJECT.match(text) or _LIST.match(text))
