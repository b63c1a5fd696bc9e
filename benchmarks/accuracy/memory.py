"""Whether leaks are named with their rates, healthy runs raise no alarm, and the tensor peak is torch.profiler's."""

from collections.abc import Iterator
from pathlib import Path
from sys import executable

from benchmarks.processes import call, python, tb_itt
from benchmarks.ratios import Ratio

PROGRAMS = Path(__file__).with_name("memory_programs.py")
# What the advice must say of each.
LEAKS = {
    "losses kept with their graphs": "`losses`",
    "losses added up with their graphs": "`total`",
    "a cache without a bound": "`loader.dataset.cache`",
    "workers that copy a list": "by copying pages",
    "the same, made anew each epoch": "by copying pages",
}
HEALTHY = (
    "images, with evaluation",
    "varying lengths",
    "a cache that fills",
    "workers over tensors",
    "a mapped file",
)
MODELS = ("mlp", "cnn", "transformer")
STEPS = 480


def findings(run: str) -> tuple[float | None, str, int | None]:
    """The growth a step, what the advice says of it, and the peak of tensor memory."""
    from tb_itt_plugin.analysis.advice import advice
    from tb_itt_plugin.analysis.memory.report import memory_report
    from tb_itt_plugin.runs.paths import open_selection

    selection = open_selection(run, lambda _: None)
    said = [finding.evidence for finding in advice(selection) if finding.code == "memory-growth"]
    report = memory_report(selection)
    return report.growth_bytes_per_step, " ".join(said), report.tensors.size_bytes if report.tensors else None


def measure(scratch: Path, size: float) -> Iterator[Ratio]:
    def recorded(name: str, argument: object) -> tuple[float, float | None, str, int | None]:
        run = scratch / name
        truth = tb_itt(
            "run", "--quiet", "-o", run, "--", executable, PROGRAMS, name, argument, cache=scratch
        ).answer
        return truth, *call(findings, run, TB_ITT_CACHE_DIR=scratch).answer

    steps = max(round(STEPS * size), 24)
    named = 0
    for name, words in LEAKS.items():
        truth, rate, said, _ = recorded(name, steps)
        named += words in said
        yield Ratio(
            f"Growth a step, {name}: found / true (at least 0.8)", "bytes", [(rate or 0, truth)], 1.2, 0.8
        )
    yield Ratio("Leaks named / planted", "count", [(named, len(LEAKS))], at_least=1)
    for name in HEALTHY:
        _, rate, said, _ = recorded(name, steps)
        yield Ratio(
            f"Healthy, {name}: runs without an alarm / runs",
            "count",
            [(rate == 0 and not said, 1)],
            at_least=1,
        )
    for name in MODELS:
        *_, peak = recorded(name, "alone")
        theirs = python(PROGRAMS, name, "profiler").answer
        yield Ratio(
            f"Tensor peak, {name}: tb-itt / torch.profiler (at least 0.95)",
            "bytes",
            [(peak or 0, theirs)],
            1.05,
            0.95,
        )
