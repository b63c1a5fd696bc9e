"""Answers as JSON. NaN becomes null: it always stands for "not measured"."""

from typing import Any

import msgspec

# Arrays and numpy's scalars both have `tolist`.
_ENCODER = msgspec.json.Encoder(enc_hook=lambda value: value.tolist())


def to_json(answer: Any) -> bytes:
    return _ENCODER.encode(answer)
