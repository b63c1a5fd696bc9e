"""A summary in the shape that `tb-itt summary` and `run.summary()` promise, and in the words that its forms share."""

from typing import Any

from tb_itt_plugin.analysis.advice.profile import Finding
from tb_itt_plugin.analysis.summary.rankings import Cost, Ranking
from tb_itt_plugin.analysis.summary.summary import Summary
from tb_itt_plugin.model.text.quantities import quantity

_TELLING_SHARE = 0.05
_PART_LABELS = {"startup": "Start-up", "compile": "Compiling"}


def public_summary(summary: Summary) -> dict[str, Any]:
    return {
        **vars(summary.figures),
        "parts_s": dict(summary.clock.parts_s),
        "advice": [
            {
                "code": finding.code,
                "text": f"{finding.title}. {finding.evidence} {finding.remedy}",
                "saving_pct": finding.saving_pct,
            }
            for finding in summary.findings
        ],
        "notices": [{"code": notice.code, "text": notice.text} for notice in summary.notices],
    }


def title(summary: Summary) -> str:
    selection, run = summary.selection, summary.selection.run
    parts = [run.name, *[f"launch {run.launch}"] * (len(run.launches) > 1)]
    keys = ("epoch", "phase", "rank", "step")
    parts += [f"{key} {value}" for key in keys if (value := getattr(selection, key)) is not None]
    parts += ["still running"] * any(info.growing for info in run.shown.infos)
    return ", ".join(parts)


def facts(summary: Summary) -> list[tuple[str, str]]:
    """Labels and texts. What is unknown is a dash."""
    figures, selection = summary.figures, summary.selection
    ranks = len(selection.run.ranks) if selection.rank is None else 1
    pace = [f"{quantity(figures.samples_per_s)} samples/s"] if figures.samples_per_s else []
    if figures.steps:
        steps = f"{figures.steps:,} {selection.main_phase} step{'s' * (figures.steps > 1)}"
        pace.append(steps + f" on each of {ranks:,} ranks" * (ranks > 1))
    step = quantity(figures.step_s, "s")
    if summary.spread_s:
        low, high = (quantity(own, "s") for own in summary.spread_s)
        step += f" (p10 {low}, p90 {high}, p99 {quantity(figures.step_p99_s, 's')})"
        first_s = summary.steps["total_s"][0]
        # The percentiles leave it out, and the wall clock does not.
        if first_s > max(2 * (figures.step_p99_s or 0), _TELLING_SHARE * (figures.elapsed_s or 0)):
            step += f"; the first took {quantity(first_s, 's')}"
    elif figures.steps and selection.step is None:
        step += " (too few steps were timed to trust that: record more)"
    memory = quantity(figures.peak_rss_bytes, "bytes") + " at the peak" * bool(figures.peak_rss_bytes)
    if (growth := figures.rss_growth_bytes_per_step) is not None:
        memory += f", growing by {quantity(growth, 'bytes')} a step" if growth else ", not growing"
    found = [("Speed", " over ".join(pace) or "-"), ("Step", step), ("Memory", memory)]
    costs = []
    if detail := summary.distortion:
        each = f"op detail made {detail.steps:,} steps {detail.slower_pct:.0f}% slower"
        costs.append(f"{each}, or all by {detail.cost_pct:.1f}%")
    own_s = sum(own.time_s for own in summary.clock.named if own.activity == "recorder")
    if own_s > _TELLING_SHARE * (figures.elapsed_s or 0):
        costs.append(f"{quantity(own_s, 's')} of the clock is tb-itt's")
    return [*found, ("Recording", "; ".join(costs))] if costs else found


def clock_rows(summary: Summary) -> list[tuple[str, float, float]]:
    """The label, seconds and share of each part that took any time."""
    elapsed_s = summary.clock.elapsed_s
    return [
        (_PART_LABELS.get(part) or part.replace("_", " ").capitalize(), time_s, time_s / elapsed_s)
        for part, time_s in summary.clock.parts_s.items()
        if time_s and elapsed_s
    ]


def share_text(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def cost_text(ranking: Ranking, cost: Cost) -> str:
    return share_text(cost.time_s / ranking.whole_s) if ranking.whole_s else quantity(cost.time_s, "s")


def finding_title(finding: Finding) -> str:
    return finding.title + (
        f": could save {finding.hedge} {finding.saving_pct:.0f}% of a step" * bool(finding.saving_s)
    )
