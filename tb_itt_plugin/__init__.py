"""Reads profiles. Only the names in `__all__` are public.

TensorBoard imports this package as it starts, so everything else is imported on first use.
"""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tb_itt_plugin.api.frames import LoadedRun

__all__ = ["load"]


def load(selection: str | os.PathLike[str]) -> "LoadedRun":
    """Opens `PATH` or `PATH@epoch=2,phase=train,rank=1,launch=0`. Raises ValueError if it cannot be read."""
    from tb_itt_plugin.analysis.paths import open_selection
    from tb_itt_plugin.api.frames import LoadedRun

    return LoadedRun(lambda: open_selection(selection))
