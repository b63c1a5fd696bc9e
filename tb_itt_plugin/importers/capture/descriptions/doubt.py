"""Finds the tasks of a described step whose shapes may be others in a step with the same signature.

The signature holds the ops, and the shapes that enter and leave each module. Between those, a shape can still follow
from a tensor's values: through an op such as `nonzero`, or a number that Python reads and gives to an op such as
`slice`. What comes of those is followed from op to op, until a module's call confirms it.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

from tb_itt_plugin.importers.capture.descriptions.costs import Call, tensors_of
from tb_itt_plugin.importers.capture.descriptions.placing import Task
from tb_itt_plugin.model.labels import BACKWARD_NODE, MODULE_DOMAIN

# The size of their results follows from their inputs' values.
_SHAPED_BY_VALUES = (
    *("nonzero", "argwhere", "masked_select", "unique", "_unique", "bincount", "tensor_split"),
    *("_pack_padded", "_pad_packed", "_nested_", "to_padded_tensor", "to_sparse", "_to_sparse", "coalesce"),
    *("_coalesce", "_values", "_indices", "values", "indices", "_ctc_loss", "torchvision::nms"),
)  # fmt: skip
# The size of their results follows from numbers that Python gives them.
_SHAPED_BY_NUMBERS = (
    *("slice", "narrow", "split", "chunk", "unsafe_", "view", "reshape", "unflatten", "as_strided", "unfold", "resize"),
    *("expand", "broadcast_to", "repeat", "tile", "topk", "multinomial", "one_hot", "pad", "constant_pad", "upsample"),
    *("adaptive_", "empty", "zeros", "ones", "full", "rand", "arange", "linspace", "eye", "new_", "tril_indices"),
    *("triu_indices", "lift_fresh", "fft_"),
)  # fmt: skip
# `tolist` and `numpy` show only as the last.
_READS = ("item", "_local_scalar_dense", "resolve_conj")
# A float is taken for a loss or a metric, unless one of these made it, as in `int(mask.sum())`.
_COUNTING = ("sum", "max", "min", "amax", "amin", "ceil", "floor", "round", "trunc")
_INTEGERS = ("long int", "int", "short int", "signed char", "unsigned char")


@dataclass
class _Scope:
    """The step, a module's call, a backward node or the optimizer."""

    is_exempt: bool = False  # An optimizer reads its counters, and works on the shapes of the weights.
    has_read: bool = False
    storages: set[int] = field(default_factory=set)  # Whose shapes are in doubt.


def tasks_in_doubt(
    tasks: Sequence[Task],
    calls: list[Call],
    ops: list[tuple[int, int, int]],
    origins: list[list[int]] | None,
) -> list[bool]:
    """Without `origins`, as in early captures, nothing is followed or confirmed: all after the first doubt is in it."""
    if not any(call.op.startswith(_SHAPED_BY_VALUES) or _reads(call) for call in calls):
        return [False] * len(tasks)
    flow = _Flow(calls, ops, origins)
    step = _Scope()
    scopes: list[_Scope] = []
    doubted: list[bool] = []  # With all that is inside them.
    holds_doubt = [False] * len(tasks)
    # Forward ops, and autograd's sequence numbers for them.
    makers: list[int] = []
    numbers: list[int] = []
    for index, (label, parent, number, op) in enumerate(tasks):
        scope, is_doubted = (scopes[parent], doubted[parent]) if parent >= 0 else (step, False)
        is_node = label.name.startswith(BACKWARD_NODE)
        if label.name.startswith("Optimizer."):
            scope = _Scope(is_exempt=True)
        elif is_node or (label.domain == MODULE_DOMAIN and origins is not None):
            scope = _Scope()
        if parent >= 0 and tasks[parent].label.name == f"{BACKWARD_NODE}: {label.name}":
            # An op has the number of the next node to be made, and may make several.
            maker = bisect_right(numbers, number)
            if number >= 0 and maker and holds_doubt[makers[maker - 1]]:
                is_doubted = doubted[parent] = True
        elif not is_node and number >= (numbers[-1] if numbers else 0):
            numbers.append(number)
            makers.append(index)
        if op >= 0 and flow.outermost[op] == op:
            is_doubted |= flow.passes_doubt(op, scope)
        scopes.append(scope)
        doubted.append(is_doubted)
        outer = index if is_doubted else -1
        while outer >= 0 and not holds_doubt[outer]:
            holds_doubt[outer], outer = True, tasks[outer].parent
    return holds_doubt


class _Flow:
    def __init__(
        self, calls: list[Call], ops: list[tuple[int, int, int]], origins: list[list[int]] | None
    ) -> None:
        self._calls, self._origins = [calls[call] for call, _, _ in ops], origins
        # For each op, the one that the program called. -1 for autograd's own ranges.
        self.outermost: list[int] = []
        self._shaped_by_values: set[int] = set()
        kinds = [
            (
                "::" in call.name and "autograd::" not in call.name,
                call.op.startswith(_SHAPED_BY_VALUES),
                _reads(call),
            )
            for call in calls
        ]
        for index, (call, parent, _) in enumerate(ops):
            outer = self.outermost[parent] if 0 <= parent < index else -1
            is_op, is_shaped, dtype = kinds[call]
            self.outermost.append(index if outer < 0 and is_op else outer)
            if is_shaped or (dtype in _INTEGERS and outer >= 0 and self._calls[outer].op not in _READS):
                self._shaped_by_values.add(self.outermost[index])

    def passes_doubt(self, op: int, scope: _Scope) -> bool:
        """Notes in the scope what becomes of its results."""
        call = self._calls[op]
        if not (scope.has_read or scope.storages or op in self._shaped_by_values or call.op in _READS):
            return False
        storages = [self._storage(origin) for origin in self._origins[op]] if self._origins else []
        # A scalar has one shape.
        sized = [own for own, tensor in zip(storages, tensors_of(call.inputs), strict=False) if tensor.shape]
        if self._origins is None:
            is_given_doubt = scope.has_read or bool(scope.storages)
        else:
            is_given_doubt = not scope.storages.isdisjoint(sized)
        if (dtype := _reads(call)) and not scope.is_exempt:
            is_count = any(own >= 0 and self._calls[own].op in _COUNTING for own in storages)
            scope.has_read |= dtype in _INTEGERS or (is_count and dtype != "bool")
        is_shaped = op in self._shaped_by_values or (scope.has_read and _takes_sizes(call.op))
        if is_shaped or is_given_doubt:
            scope.storages.add(op)
        if is_shaped and not call.allocates:
            scope.storages.update(storages[:1])  # Its result is a view.
        return is_shaped or is_given_doubt

    def _storage(self, origin: int) -> int:
        return self.outermost[origin] if 0 <= origin < len(self.outermost) else origin


def _reads(call: Call) -> str | None:
    """The data type of the tensor whose values it hands to Python."""
    return next((tensor.dtype for tensor in tensors_of(call.inputs)), None) if call.op in _READS else None


def _takes_sizes(op: str) -> bool:
    return op.startswith(_SHAPED_BY_NUMBERS) and not op.endswith(("_like", "_as"))
