"""What limits an op or a module. A limit is named only where a measurement shows it, and is None otherwise."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from tb_itt_plugin.analysis.tables.rows import Row
from tb_itt_plugin.model.labels import Role
from tb_itt_plugin.model.machine import Machine, half_precision
from tb_itt_plugin.model.recording import Roofs
from tb_itt_plugin.runs.calls.groupings import RowKey
from tb_itt_plugin.runs.calls.samples import SampleTotals
from tb_itt_plugin.runs.calls.work import AlikeCalls, alike_calls
from tb_itt_plugin.runs.selection import Selection

Bound = Literal[
    "compute",
    "memory",
    "overhead",
    "scalar code",
    "narrow vectors",
    "one thread",
    "spinning",
    "system time",
    "emulation",
]

# A limit has to account for this share: of the time, of the samples, or of what a roof allows.
_MOST = 0.5
# Traffic that is this many times its roof was not all moved, as when an op reads a few rows of a table.
_BEYOND_BELIEF = 3
# Python, the dispatcher and autograd take some microseconds for an op. A call this long is not mostly that.
_DISPATCH_S, _LONG_S = 1e-5, 1e-4
# A known op on so little is over before its dispatch is.
_TINY_BYTES = 4096
# Operations for each byte. Only products of matrices do more.
_MATRIX_INTENSITY = 4
_SCALAR = 0.7
# Dispatch is scalar too, but next to none of it is arithmetic on floats.
_SCALAR_ARITHMETIC = 0.2
_POOL = 0.1
# No loop over so little data keeps a core for long.
_SMALL_BYTES = 2**18
# They compute much for each number, although their FLOPs are counted as a few, or not at all.
_MATHEMATICS = re.compile(
    r"aten::_?(linalg_.*solve.*|exp|expm1|log|log1p|pow|a?(sin|cos|tan)h?|erfc?|sigmoid|(log_)?softmax|gelu|silu|elu"
    r"|mish|softplus|[ld]i?gamma)(_backward)?_?"
)


class Calls(Protocol):
    """Calls of one size. The first three figures are those of one call."""

    @property
    def flops(self) -> float | None: ...
    @property
    def bytes(self) -> float | None: ...
    @property
    def kernels(self) -> float | None: ...
    @property
    def count(self) -> float: ...
    @property
    def time_s(self) -> float: ...


@dataclass(frozen=True)
class _AtRoofs:
    """The shares of some calls' time that their work would take at the roofs."""

    compute: float = 0
    memory: float = 0


def bound_by_rates(
    calls: Calls, roofs: Roofs | None, dtypes: str = "", machine: Machine | None = None
) -> Bound | None:
    """As far as sizes and times tell: "emulation", "compute", "memory" or "overhead"."""
    flops, moved_bytes, kernels = calls.flops, calls.bytes or 0, calls.kernels or 1
    half, shares = half_precision(dtypes), _at_roofs(calls, roofs, dtypes)
    if flops is not None and 0 < moved_bytes <= _TINY_BYTES * kernels:
        return "overhead"
    if _MOST <= shares.memory <= _BEYOND_BELIEF and (half or shares.memory >= shares.compute):
        return "memory"
    if calls.time_s <= _DISPATCH_S * kernels * calls.count and shares.compute < _MOST:
        return "overhead"
    if half and _is_product(calls) and machine and machine.computes_in(half) is False:
        return "emulation"
    # The roof is float32's, and units for half precision go well beyond it.
    return "compute" if shares.compute >= (1 if half else _MOST) else None


def _is_product(calls: Calls) -> bool:
    return (calls.flops or 0) > _MATRIX_INTENSITY * (calls.bytes or 0)


def _at_roofs(calls: Calls, roofs: Roofs | None, dtypes: str) -> _AtRoofs:
    if not (roofs and calls.bytes and calls.time_s):
        return _AtRoofs()
    per_s = calls.count / calls.time_s
    flop_per_s = roofs.flop_per_s / (2 if "double" in dtypes else 1)
    bytes_per_s = roofs.bandwidth_for(calls.bytes / (calls.kernels or 1))
    memory = calls.bytes * per_s / bytes_per_s if bytes_per_s else 0
    return _AtRoofs((calls.flops or 0) * per_s / flop_per_s, memory)


def add_bounds(
    selection: Selection, by: str, rows: dict[RowKey, Row], sampled: dict[RowKey, SampleTotals]
) -> None:
    """Takes rows that have their sampled figures."""
    machine = next(iter(selection.machines), None)
    for key, calls in alike_calls(selection, by).items():
        rows[key].metrics |= verdict(rows[key], calls, sampled.get(key), selection.roofs, machine)


def verdict(
    row: Row,
    calls: Sequence[AlikeCalls],
    samples: SampleTotals | None,
    roofs: Roofs | None,
    machine: Machine | None,
) -> dict[str, float | str | None]:
    """The metrics `bound` and `roof_pct`, where they are known."""
    is_op = row.role is Role.PRIMITIVE or row.name.startswith(("aten::", "quantized::", "onednn::"))
    calls = _telling(calls)
    time_s = sum(own.time_s for own in calls)
    # Without shapes it is not known how many ops a module or a scope ran.
    if not (time_s and (is_op or all(own.bytes for own in calls))):
        return {}
    useful_cores = _figure(row, "useful_cores")
    if roofs and useful_cores > roofs.threads:  # The program changed its number of threads.
        roofs = roofs.scaled(useful_cores / roofs.threads)

    times_s: dict[Bound | None, float] = defaultdict(float)
    for own in calls:
        times_s[bound_by_rates(own, roofs, own.dtypes or "", machine)] += own.time_s
    by_rates = next((bound for bound, own_s in times_s.items() if own_s > _MOST * time_s), None)
    by_samples = _bound_by_samples(row, calls, samples, roofs, machine) if samples else None
    # A roof that is too low would otherwise make any slow loop look bound by memory.
    in_doubt = by_rates == "memory" and by_samples == "scalar code" and not (roofs and roofs.is_exact)
    bound = by_samples if in_doubt else by_rates or by_samples

    found: dict[str, float | str | None] = {"bound": bound} if bound else {}
    shares = [_nearest_roof(own, roofs) for own in calls]
    if all(shares) and bound != "overhead":
        found["roof_pct"] = 100 * sum(s * own.time_s for s, own in zip(shares, calls, strict=True)) / time_s
    return found


def _nearest_roof(calls: AlikeCalls, roofs: Roofs | None) -> float:
    """0 where the work, or the roof that holds for it, is unknown."""
    shares = _at_roofs(calls, roofs, calls.dtypes or "")
    if shares.compute > shares.memory:
        return 0 if half_precision(calls.dtypes or "") else shares.compute
    # No FLOPs in several ops may be only those that copy the arguments of a solver.
    is_known = calls.flops or (calls.flops == 0 and calls.kernels == 1) or shares.memory >= _MOST
    return shares.memory if is_known and shares.memory <= _BEYOND_BELIEF else 0


def _telling(calls: Sequence[AlikeCalls]) -> list[AlikeCalls]:
    """Those with shapes, if they can stand for the rest. Described steps are slower, so they come last."""

    def total_s(some: Sequence[AlikeCalls]) -> float:
        return sum(own.time_s for own in some)

    timed = [own for own in calls if own.count]
    described = [replace(own, count=own.all_count, time_s=own.all_time_s) for own in calls if not own.count]
    known = [own for own in timed if own.bytes] or [own for own in described if own.bytes]
    unknown = [own for own in timed if not own.bytes]
    if not (known and unknown):
        return known or unknown or described
    mean_s, others_mean_s = (total_s(some) / sum(own.count for own in some) for some in (known, unknown))
    return known if total_s(known) >= total_s(unknown) or mean_s >= _MOST * others_mean_s else timed


def _bound_by_samples(
    row: Row, calls: Sequence[AlikeCalls], samples: SampleTotals, roofs: Roofs | None, machine: Machine | None
) -> Bound | None:
    def share(key: str) -> float:
        return _figure(row, key) / 100

    # Samples say nothing of the time in which a thread sleeps or waits for a core.
    if "kernel_pct" not in row.metrics or _figure(row, "cores_used") < _MOST:
        return None
    time_s = sum(own.time_s for own in calls)
    is_long = time_s >= _LONG_S * sum((own.kernels or 1) * own.count for own in calls)
    working = 1 - share("spin_pct")
    if share("kernel_pct") > _MOST * working and is_long:
        return "system time"
    if samples.interpreter_ns > _MOST * samples.useful_ns:
        return "overhead"
    if share("scalar_pct") >= _SCALAR:
        if share("scalar_arithmetic_pct") >= _SCALAR_ARITHMETIC:
            return "scalar code"
        # The work is arithmetic on a few floats, and the time is in something else, such as choosing a kernel.
        if all(map(_is_small_float_work, calls)):
            return "overhead"
        if is_long:
            return "scalar code"
    threads = (machine and machine.intra_op_threads) or 1
    if threads > 1 and is_long and samples.pool_ns < _POOL * samples.useful_ns:
        return "one thread"
    if share("spin_pct") > _MOST and is_long:
        return "spinning"
    if share("vector_128_pct") > _MOST and machine and "AVX2" in machine.vector_extensions:
        return "narrow vectors"
    # An arithmetic instruction also takes the time that its operand needs to arrive. So the op must be of a kind that
    # uses each number many times, and slower than even main memory would make it.
    is_dense = all(own.bytes and (_is_product(own) or _MATHEMATICS.fullmatch(row.name)) for own in calls)
    if roofs and is_dense and share("vector_arithmetic_pct") > _MOST:
        busy_s = time_s * min(_figure(row, "useful_cores") / roofs.threads, 1)
        if sum((own.bytes or 0) * own.count for own in calls) < _MOST * roofs.bytes_per_s * busy_s:
            return "compute"
    return None


def _is_small_float_work(calls: AlikeCalls) -> bool:
    is_small = (calls.bytes or 0) < _SMALL_BYTES * (calls.kernels or 1)
    return bool(calls.flops) and is_small and not re.search("int|char|bool", calls.dtypes or "")


def _figure(row: Row, key: str) -> float:
    value = row.metrics.get(key)
    return value if isinstance(value, int | float) else 0
