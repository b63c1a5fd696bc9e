"""The arithmetic and memory traffic of torch's ops, from their shapes. A multiply-add is two operations."""

from collections.abc import Callable, Iterator
from math import prod
from typing import Any, NamedTuple

import msgspec


class Tensor(msgspec.Struct, frozen=True):
    dtype: str
    shape: list[int]
    strides: list[int]
    item_bytes: int  # 0 where the shape does not tell what is stored, as for a sparse tensor.

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def stored_bytes(self) -> int:
        """A dimension that is broadcast takes no room."""
        strides = self.strides if len(self.strides) == len(self.shape) else [1] * len(self.shape)
        return self.item_bytes * prod(
            size for size, stride in zip(self.shape, strides, strict=True) if stride
        )


Argument = Tensor | list[Tensor | int | bool | None] | int | bool | None


class Call(msgspec.Struct):
    name: str
    inputs: list[Argument]
    outputs: list[Argument]
    allocates: bool  # Whether a result is in storage that no input has.

    @property
    def op(self) -> str:
        """Without its namespace, or the mark of working in place."""
        return self.name.removeprefix("aten::").removesuffix("_")


class Cost(NamedTuple):
    flops: int | None  # None where there is no formula.
    moved_bytes: int


def tensors_of(arguments: list[Argument]) -> Iterator[Tensor]:
    for argument in arguments:
        for value in argument if isinstance(argument, list) else [argument]:
            if isinstance(value, Tensor):
                yield value


def _product(first: int) -> Callable[[Any, Any], int]:
    """Takes the place of the left factor. Like torch's FlopCounterMode, this leaves out a bias."""
    return lambda inputs, outputs: 2 * inputs[first].size * inputs[first + 1].shape[-1]


def _convolution(result: Tensor, image: Tensor, weight: Tensor, transposed: bool) -> int:
    """Of a result only the size may be known. The weight's first dimension is the channels of the one that counts."""
    return 2 * weight.size * (image if transposed else result).size // weight.shape[0]


def _attention(query: Tensor, key: Tensor, value: Tensor, key_products: int, value_products: int) -> int:
    scores = prod(query.shape[:-1]) * key.shape[-2]
    return 2 * scores * (key_products * key.shape[-1] + value_products * value.shape[-1])


def _recurrent(inputs: Any) -> int:
    return int(2 * prod(inputs[0].shape[:-1]) * (inputs[1].size + inputs[2].size))


_FORMULAS: dict[str, Callable[[Any, Any], int]] = {
    **dict.fromkeys(("mm", "bmm"), _product(0)),
    **dict.fromkeys(("addmm", "baddbmm", "addbmm", "_addmm_activation"), _product(1)),
    **dict.fromkeys(("mv", "dot"), lambda i, o: 2 * i[0].size),
    "addmv": lambda i, o: 2 * i[1].size,
    **dict.fromkeys(("convolution", "_convolution"), lambda i, o: _convolution(o[0], i[0], i[1], i[6])),
    **dict.fromkeys(
        ("mkldnn_convolution", "_slow_conv2d_forward"), lambda i, o: _convolution(o[0], i[0], i[1], False)
    ),
    "convolution_backward": lambda i, o: sum(i[10][:2]) * _convolution(i[0], i[1], i[2], i[7]),
    "_scaled_dot_product_flash_attention_for_cpu": lambda i, o: _attention(i[0], i[1], i[2], 1, 1),
    # It computes the scores again.
    "_scaled_dot_product_flash_attention_for_cpu_backward": lambda i, o: _attention(i[1], i[2], i[3], 3, 2),
    "mkldnn_rnn_layer": lambda i, o: _recurrent(i),
    "mkldnn_rnn_layer_backward": lambda i, o: 2 * _recurrent(i),
}

# Operations for each element of the largest tensor. A function such as exp counts as one.
_PER_ELEMENT = {
    0: "copy fill zero cat embedding index index_select gather masked_fill where flip roll",
    1: "add sub mul div neg abs sqrt rsqrt exp log pow tanh sigmoid reciprocal clamp clamp_min clamp_max hardtanh "
    "maximum minimum threshold_backward sum mean cumsum max_pool2d_with_indices avg_pool2d _adaptive_avg_pool2d",
    2: "silu linalg_vector_norm",
    3: "addcmul addcdiv lerp tanh_backward sigmoid_backward _softmax_backward_data _log_softmax_backward_data",
    5: "gelu _softmax _log_softmax native_batch_norm native_layer_norm native_group_norm",
    10: "gelu_backward native_batch_norm_backward native_layer_norm_backward native_group_norm_backward",
}
_ELEMENTWISE = {op: flops for flops, ops in _PER_ELEMENT.items() for op in ops.split()}
_OVERWRITE = ("copy", "fill", "zero")
_GATHER = ("embedding", "index", "index_select", "gather")
_ONLY_ALLOCATE = ("empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided", "resize")
_ONLY_RESHAPE = ("as_strided", "squeeze", "unsqueeze", "transpose", "t", "detach", "requires_grad", "set")


def cost_of(call: Call) -> Cost | None:
    """Of the whole call. None for one that touches no element, such as a view."""
    inputs, outputs, op = list(tensors_of(call.inputs)), list(tensors_of(call.outputs)), call.op
    is_known = op in _FORMULAS or op in _ELEMENTWISE
    if op in _ONLY_ALLOCATE + _ONLY_RESHAPE or not (is_known or call.allocates or call.name.endswith("_")):
        return None
    read = outputs if op in _GATHER else inputs[op in _OVERWRITE :]
    moved_bytes = sum(tensor.stored_bytes for tensor in (*read, *outputs))
    if not all(tensor.item_bytes for tensor in inputs):
        return Cost(None, moved_bytes)
    if op in _ELEMENTWISE:
        return Cost(
            _ELEMENTWISE[op] * max((tensor.size for tensor in (*inputs, *outputs)), default=0), moved_bytes
        )
    try:
        return Cost(_FORMULAS[op](call.inputs, call.outputs), moved_bytes)
    except (LookupError, AttributeError, TypeError, ZeroDivisionError):  # No formula, or another overload.
        return Cost(None, moved_bytes)
