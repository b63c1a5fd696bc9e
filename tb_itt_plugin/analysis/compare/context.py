"""What surrounds a comparison: the set-up that differs, and hardware figures side by side."""

import re
from collections import Counter

from tb_itt_plugin.analysis.compare.result import Difference
from tb_itt_plugin.analysis.tables import table as tables
from tb_itt_plugin.model.metrics import METRICS, STEP_READINGS, describe
from tb_itt_plugin.runs.selection import SELECTED, Selection


def setup_differences(before: Selection, after: Selection) -> list[Difference]:
    old, new = ({**selection.run.setup, **_batch_size(selection)} for selection in (before, after))
    return [
        Difference(label, old.get(label), new.get(label))
        for label in {**old, **new}
        if old.get(label) != new.get(label)
    ]


def hardware_figures(before: Selection, after: Selection, phases: tuple[str, str] | None) -> list[Difference]:
    figures = []
    if phases:
        old_readings, new_readings = _readings(before, phases[0]), _readings(after, phases[1])
        figures = [
            Difference(
                f"{each.label}, a step", old_readings[each.key], new_readings[each.key], each.unit, each.help
            )
            for each in (METRICS[key] for key in STEP_READINGS)
        ]
    old, new = tables.summary(before), tables.summary(after)
    for key, metric in METRICS.items():
        # Sums grow with a run's length, which a comparison by steps leaves out.
        if not (phases and metric.unit in ("s", "count", "bytes")):
            column = describe(key, after.run.shown.infos[0].metric_source)
            figures.append(Difference(column.label, old.get(key), new.get(key), column.unit, column.help))
    return [figure for figure in figures if figure.before is not None or figure.after is not None]


def _readings(selection: Selection, phase: str) -> dict[str, float]:
    means = ", ".join(f"avg({key}) AS {key}" for key in STEP_READINGS)
    query = f"SELECT {means} FROM named_steps WHERE timed AND number > 0 AND phase = $own AND {SELECTED}"
    return selection.records(query, own=phase)[0]


def _batch_size(selection: Selection) -> dict[str, str]:
    """The commonest first dimension among the inputs of the ops that usually take a whole batch."""
    rows = selection.rows(
        f"""SELECT facts ->> 'shapes', sum(count) FROM {selection.rollup}_calls
        WHERE (facts ->> 'shapes') IS NOT NULL AND phase = coalesce($phase, $main) AND name IN (
            'aten::conv1d', 'aten::conv2d', 'aten::conv3d', 'aten::linear', 'aten::layer_norm', 'aten::lstm_cell',
            'aten::scaled_dot_product_attention', 'aten::cross_entropy_loss', 'aten::mse_loss'
        ) GROUP BY ALL ORDER BY ALL""",
        main=next(iter(selection.run.phases), ""),
    )
    sizes: Counter[str] = Counter()
    for shapes, count in rows:
        if found := re.match(r"\[+(\d+),", shapes):
            sizes[found[1]] += count
    return {"Batch size": sizes.most_common(1)[0][0]} if sizes else {}
