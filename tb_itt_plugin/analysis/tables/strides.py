"""Tells dense tensors from strided ones, by the text of their facts."""

import re


def is_strided(shapes: str, strides: str) -> bool:
    """Whether some tensor's elements are not next to each other in the order of its shape."""
    lists = (
        [
            [int(number) for number in re.findall(r"\d+", tensor)]
            for tensor in re.findall(r"\[([^\[\]]*)\]", text)
        ]
        for text in (shapes, strides)
    )
    for shape, own in zip(*lists, strict=False):
        dense = 1
        for size, stride in zip(reversed(shape), reversed(own), strict=False):
            if size > 1 and stride not in (0, dense):
                return True
            dense *= size
    return False
