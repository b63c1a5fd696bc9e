"""The storages of each described step, with the module, op and line that made them."""

from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from tb_itt_plugin.importers.capture.journal import read_lines
from tb_itt_plugin.importers.capture.losses import Losses
from tb_itt_plugin.model.arrays.columns import Columns
from tb_itt_plugin.model.labels import MODULE_DOMAIN, TORCH_DOMAIN, Label
from tb_itt_plugin.model.recording import EdgeStream

_Role = Literal["parameter", "gradient", "optimizer", "input", "saved", "result", "temporary"]
_COLUMNS = ("begin_ns", "start_ns", "end_ns", "size_bytes", "kind", "module", "op", "source")


class _Step(msgspec.Struct):
    first_record: int
    end_record: int
    ops: list[tuple[str, int]]
    blocks: list[tuple[int, _Role, int, int | None, int | None]]


# Where an op ran: its module, whether in that one's forward, and its source.
_Place = tuple[str | None, bool, str | None]
_NOWHERE: _Place = (None, False, None)


def tensor_blocks(capture: Path, edges: EdgeStream, numbers: dict[Label, int], losses: Losses) -> Columns:
    """`edges` are the stepping thread's, and `numbers` the recording's labels."""
    steps, damaged = read_lines(capture / "tensors", _Step)
    if damaged:
        losses.damaged_files.add("tensors")
    rows = []
    for step in steps:
        if not (0 <= step.first_record < step.end_record <= len(edges)):
            continue
        own = edges.read(step.first_record, step.end_record)
        known, places = _calls(own.label.astype(np.int32).tobytes(), tuple(numbers))
        if not (step.ops and (first := _edge_of(step.ops[0], known)) >= 0):
            continue
        # The times are from the first op's start, on torch's own clock.
        origin_ns = int(own.time_ns[first])
        last_ns = max((max(block[3] or 0, block[4] or 0) for block in step.blocks), default=0)
        last_ns = max(origin_ns + last_ns, int(own.time_ns[-1])) + 1
        for size_bytes, role, op, start_ns, end_ns in step.blocks:
            name, edge = (
                (step.ops[op][0], _edge_of(step.ops[op], known)) if 0 <= op < len(step.ops) else (None, -1)
            )
            module, in_forward, source = places.get(edge, _NOWHERE)
            is_activation = role == "saved" or (role == "result" and in_forward)
            kind = "activation" if is_activation else "temporary" if role == "result" else role
            start_ns = origin_ns + max(start_ns or 0, 0)
            end_ns = last_ns if end_ns is None else origin_ns + max(end_ns, 0)
            rows.append((origin_ns, start_ns, end_ns, size_bytes, kind, module, name, source))
    columns = {
        name: np.array(values, object)
        for name, values in zip(_COLUMNS, zip(*rows, strict=True), strict=False)
    }
    return columns | {"rank": np.full(len(rows), None)} if rows else {}


def _edge_of(op: tuple[str, int], known: dict[str, list[int]]) -> int:
    """Takes its name, and the number of its namesakes before it."""
    edges = known.get(op[0], ())
    return edges[op[1]] if 0 <= op[1] < len(edges) else -1


@lru_cache(8)  # Ranks run the same step.
def _calls(packed_edges: bytes, labels: tuple[Label, ...]) -> tuple[dict[str, list[int]], dict[int, _Place]]:
    """The edges at which the ops of each name begin, and each one's place."""
    edges = np.frombuffer(packed_edges, np.int32).tolist()
    texts = {
        number: {key: fact for key, fact in labels[number].facts if isinstance(fact, str)}
        for number in set(edges)
        if number >= 0
    }
    known, places, place, stack = defaultdict(list), {}, _NOWHERE, list[_Place]()
    for edge, number in enumerate(edges):
        if number < 0:
            place = stack.pop() if stack else _NOWHERE
            continue
        stack.append(place)
        label, facts = labels[number], texts[number]
        if label.domain == MODULE_DOMAIN:
            place = label.name, True, place[2]
            continue
        places[edge] = place = facts.get("module", place[0]), place[1], facts.get("source", place[2])
        if label.domain == TORCH_DOMAIN:
            known[label.name].append(edge)
    return known, places
