"""What is run for each entry of torch's `op_db` and `module_db`: its sample inputs, as every kind of tensor."""

import hashlib
import random
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_modules import module_db
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils._pytree import tree_leaves, tree_map_only


def _nested(tensor: Any, layout: torch.layout) -> Any:
    return torch.nested.nested_tensor(
        [tensor.detach(), tensor.detach()[:1]], layout=layout, requires_grad=True
    )


# Each makes an op's first input, or all of them, into another kind of tensor. Many ops refuse, and must still.
_FIRST_INPUT: dict[str, Callable[[Any], Any]] = {
    "sparse": lambda tensor: tensor.to_sparse(),
    "sparse CSR": lambda tensor: tensor.to_sparse_csr(),
    "nested": partial(_nested, layout=torch.strided),
    "jagged": partial(_nested, layout=torch.jagged),
    "quantized": lambda tensor: torch.quantize_per_tensor(tensor.detach(), 0.1, 0, torch.quint8),
}
_ALL_INPUTS: dict[str, Callable[[Any], Any]] = {
    "dense": lambda tensor: tensor,
    "meta": lambda tensor: tensor.to("meta"),
    "subclass": lambda tensor: TwoTensor(tensor.detach(), tensor.detach().clone()).requires_grad_(
        tensor.requires_grad
    ),
}
_TRANSFORMS: dict[str, Callable[[Callable[[Any], Any], Any], Any]] = {
    "vmap": lambda function, tensor: torch.func.vmap(function, randomness="same")(torch.stack([tensor] * 2)),
    "grad": lambda function, tensor: torch.func.grad(lambda x: _total(function(x)))(tensor),
}
KINDS = [*_ALL_INPUTS, *_FIRST_INPUT, *_TRANSFORMS]


def entries() -> dict[str, Callable[[], Iterator[tuple[Any, Any, Any]]]]:
    """By name, what gives each sample's function, arguments and keywords."""
    ops = {op.full_name: partial(_op_samples, op) for op in op_db}
    return ops | {module.name: partial(_module_samples, module) for module in module_db}


def _op_samples(op: Any) -> Iterator[tuple[Any, Any, Any]]:
    known = op.supported_dtypes("cpu")
    dtype = torch.float32 if torch.float32 in known or not known else min(known, key=str)
    learns = op.supports_autograd and (dtype.is_floating_point or dtype.is_complex)
    # `sample_inputs` gives the same, but searches the stack for a test, which takes longer than all the rest.
    for sample in op.sample_inputs_func(op, "cpu", dtype, learns):
        yield op, (sample.input, *sample.args), sample.kwargs


def _module_samples(info: Any) -> Iterator[tuple[Any, Any, Any]]:
    for sample in info.module_inputs_func(
        info, device="cpu", dtype=torch.float32, requires_grad=True, training=True
    ):
        if sample.forward_input is not None:
            made, given = sample.constructor_input, sample.forward_input
            yield info.module_cls(*made.args, **made.kwargs), given.args, given.kwargs


def outcomes(
    samples: Callable[[], Iterator[tuple[Any, Any, Any]]],
    kind: str,
    most: int,
    watch: Callable[[Any], object],
) -> list[str]:
    """For each sample, a digest of its results and gradients, or the error that it raised."""
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)
    found = []
    for function, arguments, keywords in islice(samples(), most):
        if isinstance(function, torch.nn.Module):
            watch(function)
        try:
            found.append(_digest(_results(function, arguments, keywords, kind)))
        except Exception as error:
            found.append(f"raised {type(error).__name__}")
    return found


def _results(function: Any, arguments: Any, keywords: Any, kind: str) -> list[Any]:
    if kind in _TRANSFORMS:
        return [_TRANSFORMS[kind](lambda first: function(first, *arguments[1:], **keywords), arguments[0])]
    learners = [each for each in tree_leaves((arguments, keywords)) if isinstance(each, torch.Tensor)]
    if kind in _FIRST_INPUT:
        arguments = tree_map_only(torch.Tensor, _FIRST_INPUT[kind], arguments[0]), *arguments[1:]
    else:
        arguments, keywords = tree_map_only(torch.Tensor, _ALL_INPUTS[kind], (arguments, keywords))
    if isinstance(function, torch.nn.Module):
        function = function.to("meta") if kind == "meta" else function
        learners += function.parameters()
    result = function(*arguments, **keywords)
    learners += [each for each in tree_leaves(arguments) if isinstance(each, torch.Tensor)]
    try:
        wanted = [each for each in learners if each.requires_grad]
        return [result, torch.autograd.grad(_total(result), wanted, allow_unused=True)]
    except (RuntimeError, TypeError, ValueError) as error:
        return [result, type(error).__name__]


def _total(result: Any) -> Any:
    tensors = (each for each in tree_leaves(result) if isinstance(each, torch.Tensor) and each.requires_grad)
    return sum(part.abs().sum() for tensor in tensors for part in _dense_parts(tensor))


def _dense_parts(tensor: Any) -> Iterable[Any]:
    if tensor.is_nested:
        return list(tensor.unbind())
    return [tensor.dequantize() if tensor.is_quantized else tensor.to_dense()]


def _digest(results: list[Any]) -> str:
    digest = hashlib.sha256()
    for value in tree_leaves(results):
        if not isinstance(value, torch.Tensor):
            digest.update(repr(value).encode())
            continue
        for part in _dense_parts(value.a if isinstance(value, TwoTensor) else value):
            digest.update(repr((part.shape, part.dtype)).encode())
            if not part.is_meta:
                items = torch.empty(part.shape, dtype=part.dtype).copy_(part.detach())
                digest.update(items.view(-1).view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()
