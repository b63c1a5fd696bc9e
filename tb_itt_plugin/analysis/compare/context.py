"""What surrounds a comparison: the names of its sides, the set-up that differs, and hardware figures."""

from dataclasses import replace

from tb_itt_plugin.analysis.compare.result import Difference
from tb_itt_plugin.analysis.tables import table as tables
from tb_itt_plugin.model.metrics.catalogue import METRICS, STEP_READINGS
from tb_itt_plugin.model.metrics.descriptions import describe
from tb_itt_plugin.runs.run import merged_text
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.settings import settings_by_rank
from tb_itt_plugin.runs.steps.calls import mean_readings


def names_of(before: Selection, after: Selection) -> tuple[str, str]:
    def name(own: Selection, other: Selection) -> str:
        is_relaunch = own.run.name == other.run.name and own.run.launch != other.run.launch
        parts = [f"launch {own.run.launch}"] if is_relaunch else []
        parts += [
            f"{key} {value}" for key in ("epoch", "rank", "step") if (value := getattr(own, key)) is not None
        ]
        parts += [own.phase] if own.phase and own.phase != other.phase else []
        return f"{own.run.name} ({', '.join(parts)})" if parts else own.run.name

    first, second = name(before, after), name(after, before)
    return (first, second) if first != second else (f"{first} (first)", f"{second} (second)")


def setup_of(selection: Selection) -> dict[str, str]:
    """For people. Where ranks differ, every value is given."""
    return merged_text(list(settings_by_rank(selection).values()))


def setup_differences(before: Selection, after: Selection) -> list[Difference]:
    """A setting that only one side knows is no difference."""
    old, new = setup_of(before), setup_of(after)
    return [
        Difference(label, value, new[label]) for label, value in old.items() if new.get(label, value) != value
    ]


def hardware_figures(before: Selection, after: Selection, phases: tuple[str, str] | None) -> list[Difference]:
    figures = []
    if phases:
        old = mean_readings(replace(before, phase=phases[0]))
        new = mean_readings(replace(after, phase=phases[1]))
        figures = [
            Difference(f"{each.label}, a step", old[each.key], new[each.key], each.unit, each.help)
            for each in (METRICS[key] for key in STEP_READINGS)
        ]
    first, second = tables.summary(before), tables.summary(after)
    for key, metric in METRICS.items():
        # Sums grow with a run's length, which a comparison by steps leaves out.
        if not (phases and metric.unit in ("s", "count", "bytes")):
            column = describe(key, after.run.metric_source)
            figures.append(
                Difference(column.label, first.get(key), second.get(key), column.unit, column.help)
            )
    return [figure for figure in figures if figure.before is not None or figure.after is not None]
