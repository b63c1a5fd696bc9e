"""Reads profiles. Only the names in `__all__` are public.

TensorBoard imports this package as it starts, so everything else is imported on first use.
"""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tb_itt_plugin.api.frames import LoadedRun

__all__ = ["compare", "load"]


def load(selection: str | os.PathLike[str]) -> "LoadedRun":
    """Opens `PATH` or `PATH@epoch=2,phase=train,rank=1,launch=0`. Raises ValueError if it cannot be read."""
    from tb_itt_plugin.api.frames import LoadedRun
    from tb_itt_plugin.runs.paths import open_selection

    return LoadedRun(lambda: open_selection(selection))


def compare(first: str | os.PathLike[str], second: str | os.PathLike[str]) -> dict[str, Any]:
    """What `tb-itt diff --format json` prints for two selections. Raises ValueError if one cannot be read."""
    from tb_itt_plugin.api.compare import diff
    from tb_itt_plugin.api.notebook import DisplayedComparison
    from tb_itt_plugin.runs.paths import again_if_damaged, open_selection

    return DisplayedComparison.of(
        again_if_damaged(lambda: diff(open_selection(first), open_selection(second)))
    )
