"""torch's execution trace observer, which runs beside `emit_itt` and sees the same ops, with their arguments."""

import ctypes
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

_ERRORS_ONLY = 2
_NODE = re.compile(r'\{\s*"id"')
_OWN_NODES = "[pytorch|profiler|execution_trace|"


class ExecutionTrace:
    @classmethod
    def start(cls) -> "ExecutionTrace | None":
        """None if this torch has no observer, or the program has one of its own."""
        torch = sys.modules.get("torch")
        try:
            library = ctypes.CDLL(str(Path(torch.__path__[0], "lib", "libc10.so")))  # type: ignore[union-attr]
            trace = cls(torch._C._profiler, ctypes.c_int.in_dll(library, "FLAGS_caffe2_log_level"))  # type: ignore[union-attr]
        except (AttributeError, OSError, ValueError):
            return None
        return trace if trace._begin() else None

    def __init__(self, profiler: Any, log_level: ctypes.c_int) -> None:
        self._profiler, self._add = profiler, profiler._add_execution_trace_observer
        self._log_level, self._usual_log_level = log_level, log_level.value
        descriptor, name = tempfile.mkstemp(prefix="tb-itt-")
        os.close(descriptor)
        self._path = Path(name)

    def _begin(self) -> bool:
        # The observer announces itself as a warning.
        self._log_level.value = max(self._usual_log_level, _ERRORS_ONLY)
        self._path.unlink()
        # With an observer in place already, this succeeds too, but makes no file.
        if self._add(str(self._path)) and self._path.exists():
            self._profiler._enable_execution_trace_observer()
            return True
        self._log_level.value = self._usual_log_level
        return False

    def stop(self) -> None:
        self._profiler._disable_execution_trace_observer()
        self._profiler._remove_execution_trace_observer()
        self._log_level.value = self._usual_log_level

    def leave_to_parent(self) -> None:
        """A forked child must not write to the file."""
        self._profiler._disable_execution_trace_observer()
        self._log_level.value = self._usual_log_level

    def discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def read(self) -> dict[str, object]:
        """`ops` has, in order of beginning, an index into `calls`, a parent's index, and autograd's number."""
        calls: dict[str, int] = {}
        found = []
        for node in _nodes(self._path.read_text(errors="replace")):
            if not node["name"].startswith(_OWN_NODES):
                attributes = {attribute["name"]: attribute["value"] for attribute in node["attrs"]}
                call = calls.setdefault(json.dumps(_call(node)), len(calls))
                found.append((node["id"], node["ctrl_deps"], call, attributes["seq_id"], attributes["tid"]))
        found.sort()
        found = [op for op in found if op[-1] == found[0][-1]]
        places = {op[0]: place for place, op in enumerate(found)}
        ops = [(call, places.get(parent, -1), number) for _, parent, call, number, _ in found]
        return {"calls": list(map(json.loads, calls)), "ops": ops}


def _nodes(text: str) -> Iterator[dict[str, Any]]:
    """One at a time, since all of them as objects would take ten times the text's room."""
    decoder, end = json.JSONDecoder(strict=False), 0
    while start := _NODE.search(text, end):
        try:
            node, end = decoder.raw_decode(text, start.start())
        except ValueError:
            # torch leaves quotes in names and arguments unescaped.
            end = start.end()
        else:
            yield node


def _call(node: dict[str, Any]) -> dict[str, object]:
    storages: set[int] = set()
    inputs = _values(node["inputs"], storages)
    known = set(storages)
    outputs = _values(node["outputs"], storages)
    return {"name": node["name"], "inputs": inputs, "outputs": outputs, "allocates": bool(storages - known)}


def _values(arguments: dict[str, Any], storages: set[int]) -> list[object]:
    def value(content: Any, kind: str, shape: Any, strides: Any) -> object:
        if kind.startswith("GenericList["):
            kinds = re.findall(r"Tensor\([^,]*\)|\w+", kind.removeprefix("GenericList["))
            return list(map(value, content, kinds, shape, strides)) if isinstance(content, list) else None
        if kind.startswith("Tensor(") and isinstance(content, list) and content[4]:
            storages.add(content[1])
            return {"dtype": kind[7:-1], "shape": shape, "strides": strides, "item_bytes": content[4]}
        # Other values say nothing of an op's cost, and may be private.
        return content if isinstance(content, int) else None

    return list(map(value, *(arguments[key] for key in ("values", "types", "shapes", "strides"))))
