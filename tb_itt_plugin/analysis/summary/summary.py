"""All that `tb-itt summary` says of a selection."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tb_itt_plugin.analysis.advice import advice
from tb_itt_plugin.analysis.advice.profile import Finding
from tb_itt_plugin.analysis.steps.wall_clock import WallClock, wall_clock
from tb_itt_plugin.analysis.summary.figures import Distortion, KeyFigures, distortion, key_figures, main_steps
from tb_itt_plugin.analysis.summary.rankings import Ranking, rankings
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.steps import StepTimes, undistorted

FEW_STEPS = 5


@dataclass
class Summary:
    """Each part is computed when it is first asked for."""

    selection: Selection

    @cached_property
    def steps(self) -> StepTimes:
        return main_steps(self.selection)

    @cached_property
    def spread_s(self) -> list[float]:
        """The 10th and 90th percentiles of an iteration, if there are enough for those."""
        times_s = self.steps["iteration_s"][undistorted(self.steps)]
        return np.percentile(times_s, [10, 90]).tolist() if len(times_s) >= FEW_STEPS else []

    @cached_property
    def distortion(self) -> Distortion | None:
        return distortion(self.steps)

    @cached_property
    def clock(self) -> WallClock:
        return wall_clock(self.selection)

    @cached_property
    def figures(self) -> KeyFigures:
        return key_figures(self.selection, self.clock, self.steps)

    @cached_property
    def rankings(self) -> list[Ranking]:
        return rankings(self.selection)

    @cached_property
    def findings(self) -> list[Finding]:
        return advice(self.selection)

    @property
    def notices(self) -> list[Notice]:
        return list(dict.fromkeys([*self.selection.run.notices, *self.clock.notices]))
