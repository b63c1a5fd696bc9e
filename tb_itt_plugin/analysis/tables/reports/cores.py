"""A hybrid CPU's figures, by kind of core."""

from collections import defaultdict
from collections.abc import Mapping

from tb_itt_plugin.importers.vtune.report.headings import key_of, keys_for
from tb_itt_plugin.model.metrics.catalogue import METRICS
from tb_itt_plugin.model.metrics.core_kinds import MAIN_CORES, core_kind, without_core_kind

Figures = Mapping[str, float | str | None]


def by_core_kind(figures: Figures) -> dict[str, dict[str, float]]:
    """Takes figures under VTune's headings. Gives each kind's known metrics, under their short keys."""
    paths: dict[str, dict[str, float]] = defaultdict(dict)
    for heading, value in figures.items():
        if isinstance(value, float) and (kind := core_kind(heading)):
            paths[kind][without_core_kind(heading)] = value
    return {
        kind: {
            key: value for key, value in zip(keys_for(list(own)), own.values(), strict=True) if key in METRICS
        }
        for kind, own in paths.items()
    }


def without_aliases(summary: Figures) -> dict[str, float | str | None]:
    """A summary has the P-cores' known metrics twice: under a heading that says so, and under a short key."""
    aliases = {(key_of(key), value) for key, value in summary.items() if core_kind(key) == MAIN_CORES}
    return {key: value for key, value in summary.items() if (key, value) not in aliases}
