"""The metrics that only our own recorder gives."""

from tb_itt_plugin.model.metrics.column import MetricSource, Unit
from tb_itt_plugin.model.metrics.metric import Metric


def _metrics(source: MetricSource, *rows: tuple[str, str, Unit, str]) -> tuple[Metric, ...]:
    return tuple(Metric(*row, source=source) for row in rows)


READINGS = _metrics(
    "clocks",
    ("user_s", "User time", "s", "The process's CPU time in its steps outside the kernel, over all threads."),
    (
        "kernel_s",
        "Kernel time",
        "s",
        "The process's CPU time in its steps inside the kernel, over all threads.",
    ),
    (
        "core_wait_s",
        "Waiting for a core",
        "s",
        "How long threads were ready to run with no core free, added up.",
    ),
    ("page_faults", "Page faults", "count", "Touches of memory that the kernel first had to map."),
    ("context_switches", "Context switches", "count", "Times that a thread left its core."),
    ("resident_bytes", "Resident memory", "bytes", "The process's share of main memory as the step ended."),
)
TIMES = _metrics(
    "clocks",
    (
        "backward_s",
        "Backward",
        "s",
        "Wall time in the backward pass of the module and of those that it calls.",
    ),
    ("wait_s", "Data wait", "s", "The part of the step spent waiting for its batch."),
    ("compile_s", "Compiling", "s", "Wall time in torch.compile, which is left out of step times."),
)
INSTRUCTIONS = _metrics(
    "sampling",
    (
        "vector_arithmetic_pct",
        "Vector arithmetic",
        "%",
        "The share of sampled time spent computing on vectors.",
    ),
    (
        "vector_move_pct",
        "Vector moves",
        "%",
        "The share of sampled time spent loading, storing and shuffling vectors.",
    ),
    (
        "scalar_arithmetic_pct",
        "Scalar arithmetic",
        "%",
        "The share of sampled time spent computing on single floats.",
    ),
)
ESTIMATES = _metrics(
    "estimated",
    (
        "kernel_pct",
        "In the kernel",
        "%",
        "The share of CPU time in the kernel, told from the samples that are missing.",
    ),
    (
        "bound",
        "Bound by",
        "text",
        "What limits it on the roofline: compute, memory, or the overhead of tiny ops.",
    ),
    (
        "flop_per_byte",
        "FLOP/byte",
        "",
        "Arithmetic intensity: operations for each byte of inputs and results.",
    ),
    (
        "gb_per_s",
        "Traffic",
        "GB/s",
        "The bytes of inputs and results over the time, whether or not a cache held them.",
    ),
    ("flops", "FLOPs", "count", "Floating-point operations in all calls, worked out from their shapes."),
    ("allocated_bytes", "Allocated", "bytes", "The size of the new tensors that all calls made."),
)
PRIMITIVES = _metrics(
    "clocks",
    (
        "reorder_s",
        "In reorders",
        "s",
        "Wall time that oneDNN spent converting tensors between memory layouts.",
    ),
    (
        "primitives_created",
        "Primitives created",
        "count",
        "How often oneDNN prepared a kernel that it had not cached.",
    ),
)
FACTS = (
    *_metrics(
        "framework",
        ("shapes", "Shapes", "text", "The sizes of the input tensors."),
        ("problem", "Problem", "text", "The sizes of oneDNN's problem, in its own notation."),
        ("dtypes", "Data types", "text", "The types of the tensors' elements."),
        ("strides", "Strides", "text", "How far apart each input's elements are, by dimension."),
        (
            "implementation",
            "Implementation",
            "text",
            "The kernel that oneDNN chose; of several, the costliest.",
        ),
        ("isa", "ISA", "text", "The instruction set of oneDNN's kernel."),
        ("direction", "Direction", "text", "The pass that the primitive computes."),
        (
            "layouts",
            "Layouts",
            "text",
            "The order of each tensor's dimensions in memory, in oneDNN's notation.",
        ),
        (
            "source",
            "Called from",
            "text",
            "The line of the program that called it; of several, the costliest.",
        ),
    ),
    *_metrics(
        "sampling",
        ("hotspot", "Hottest function", "text", "The native function with most of its CPU time."),
        ("caller", "Mostly in", "text", "The op or other task in which most of its CPU time was spent."),
    ),
)
