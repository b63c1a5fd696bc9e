"""Figures that a hybrid CPU has once for each kind of core."""

from collections import Counter
from collections.abc import Iterable, Mapping

from tb_itt_plugin.importers.vtune.report import headings
from tb_itt_plugin.importers.vtune.report.values import Value
from tb_itt_plugin.model.metrics.core_kinds import MAIN_CORES, core_kind, without_core_kind
from tb_itt_plugin.model.notices import Notice


class CoreKinds:
    """Worked out once for a set of columns, and applied to each row."""

    def __init__(self, heading_of: Mapping[str, str]) -> None:
        self._kinds = {key: kind for key, heading in heading_of.items() if (kind := core_kind(heading))}
        paths = {key: without_core_kind(heading_of[key]) for key in self._kinds}
        self._cycles = {key: self._kinds[key] for key in paths if headings.key_of(paths[key]) == "cycles"}
        self._ratios = [key for key in paths if not headings.is_count(paths[key])]

    def without_idle(self, figures: dict[str, Value]) -> dict[str, Value]:
        """VTune prints 0 for every ratio of cores that never ran the code."""
        idle = {kind for key, kind in self._cycles.items() if figures[key] == 0}
        return figures | {key: None for key in self._ratios if self._kinds[key] in idle}

    def notices(self, rows: Iterable[Mapping[str, Value]]) -> list[Notice]:
        if len(set(self._kinds.values())) < 2:
            return []
        cycles: Counter[str] = Counter()
        for figures in rows:
            for key, kind in self._cycles.items():
                cycles[kind] += round(count) if isinstance(count := figures.get(key), float) else 0
        share = f" P-cores ran {cycles[MAIN_CORES] / cycles.total():.0%} of the cycles." if +cycles else ""
        text = (
            "On this hybrid CPU, each kind of core has top-down figures of its own. Those with short keys, such "
            f"as `memory_bound_pct`, are the P-cores'.{share} For one set of figures, run on one kind of core, "
            "as with `taskset`."
        )
        return [Notice("hybrid-cpu", text, "info")]
