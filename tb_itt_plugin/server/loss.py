"""TensorBoard's own loss curves, on a run's clock."""

import math
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from tensorboard.data.provider import RunTagFilter

from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.server.bodies import LossCurve

if TYPE_CHECKING:
    from werkzeug import Request

_LOSS = re.compile(r"loss(?![_ ]?scale)", re.IGNORECASE)
_MAX_POINTS = 1000
# A loss is logged a little after its step, and that of the last step may be logged after the profile closes.
_LATE_NS = 10**9
# TensorBoard reads this much in Python in the time that importing TensorFlow takes, whose reader is faster.
_FEW_EVENTS_BYTES = 8_000_000


def loss_curves(provider: Any, request: "Request", run: Run) -> list[LossCurve]:
    from tensorboard import (
        plugin_util,  # An export has no use for it, nor for the tenth of a second that it takes.
    )

    environ = request.environ
    return _curves(provider, plugin_util.context(environ), plugin_util.experiment_id(environ), run, run.name)


def loss_curves_in(folder: Path, run: Run) -> list[LossCurve]:
    """Without a TensorBoard."""
    files = [path for pattern in ("*tfevents*", "*/*tfevents*") for path in folder.glob(pattern)]
    if not files:
        return []
    if "tensorflow" not in sys.modules and sum(path.lstat().st_size for path in files) < _FEW_EVENTS_BYTES:
        # TensorBoard's own sign to do without TensorFlow.
        sys.modules.setdefault("tensorboard.compat.notf", ModuleType("notf"))
    from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
    from tensorboard.context import RequestContext

    events = plugin_event_multiplexer.EventMultiplexer(tensor_size_guidance={"scalars": _MAX_POINTS})
    events.AddRunsFromDirectory(str(folder)).Reload()
    return _curves(data_provider.MultiplexerDataProvider(events, str(folder)), RequestContext(), "", run, ".")


def _curves(provider: Any, context: Any, experiment: str, run: Run, name: str) -> list[LossCurve]:
    origin_ns = run.shown.start_unix_ns
    if provider is None or origin_ns is None:
        return []
    scope = {"experiment_id": experiment, "plugin_name": "scalars"}
    curves: list[LossCurve] = []
    for writer, tags in sorted(provider.list_scalars(context, **scope).items()):
        below = _below(writer, name)
        losses = sorted(filter(_LOSS.search, tags))
        if below is None or not losses:
            continue
        wanted = RunTagFilter(runs=[writer], tags=losses)
        scalars = provider.read_scalars(context, **scope, downsample=_MAX_POINTS, run_tag_filter=wanted)
        for tag, points in sorted(scalars.get(writer, {}).items()):
            timed = sorted((round(point.wall_time * 1e9) - origin_ns, point.value) for point in points)
            # The folder may also hold the scalars of other launches.
            timed = [point for point in timed if 0 <= point[0] <= run.duration_ns + _LATE_NS]
            if timed:
                curves.append(
                    {
                        "tag": f"{below}/{tag}" if below else tag,
                        "time_ns": [time_ns for time_ns, _ in timed],
                        "value": [value if math.isfinite(value) else None for _, value in timed],
                    }
                )
    return curves


def _below(writer: str, run: str) -> str | None:
    """Keras and `add_scalars` write into folders just below the run's."""
    if writer == run:
        return ""
    parent, _, name = writer.rpartition("/")
    return name if (parent or ".") == run.removesuffix("/.") else None
