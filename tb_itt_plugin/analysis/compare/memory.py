"""How the peak of resident memory changed."""

from tb_itt_plugin.analysis.compare.result import Comparison, Difference
from tb_itt_plugin.analysis.memory.resident import families, peak_rss_bytes
from tb_itt_plugin.analysis.memory.tensors import tensor_peak
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs.selection import Selection

# A peak is one reading, with no spread to judge it by, and allocators move it a little from run to run.
_LEAST_CHANGE_PCT = 5


def add_memory(result: Comparison, before: Selection, after: Selection) -> None:
    old, new = result.peak_rss_bytes = peak_rss_bytes(before), peak_rss_bytes(after)
    old_tensors, new_tensors = (
        peak.size_bytes if (peak := tensor_peak(own)) else None for own in (before, after)
    )
    figures = [
        Difference(
            "Peak resident memory", old, new, "bytes", "With workers and ranks. Shared pages count once."
        ),
        Difference("Peak tensor memory", old_tensors, new_tensors, "bytes", "In the fullest described step."),
    ]
    result.hardware[:0] = [figure for figure in figures if figure.before or figure.after]
    counts_workers = {all(own.counts_workers for own in families(side)) for side in (before, after)}
    if old and new and len(counts_workers) > 1:
        text = "Only one side's peak memory counts worker processes. Record both with tb-itt's collector."
        result.notices.append(Notice("memory-unlike", text))
    # The peak of one step is nearly always below that of many.
    if (
        not result.standing
        and (change_pct := result.memory_change_pct) is not None
        and abs(change_pct) >= _LEAST_CHANGE_PCT
    ):
        result.memory_text = (
            f"Peak memory {'rose' if change_pct > 0 else 'fell'} by {abs(change_pct):.0f}%, "
            f"from {quantity(old, 'bytes')} to {quantity(new, 'bytes')}."
        )
