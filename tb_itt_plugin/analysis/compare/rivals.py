"""Tells when other Python threads keep the interpreter from the thread that trains."""

import numpy as np

from tb_itt_plugin.analysis.compare.causes import opening_epoch
from tb_itt_plugin.analysis.compare.result import Cause
from tb_itt_plugin.analysis.compare.steps import Phase
from tb_itt_plugin.analysis.steps.changepoint import find_changes
from tb_itt_plugin.model.columns import Columns
from tb_itt_plugin.model.recording import CPU_NS
from tb_itt_plugin.runs.selection import SELECTED, Selection

_LEAST_SAMPLES = 10
_LEAST_RATIO = 2


def rival_threads(before: Selection, after: Selection, phase: Phase) -> Cause | None:
    """The cause's size is their time in the interpreter, which is the most that they can have cost."""
    if not all(any(info.sample_period_ns for info in side.run.shown.infos) for side in (before, after)):
        return None
    if not any(map(_rival_tracks, (before, after))):
        return None
    old, new = _by_epoch(before, phase.before_name), _by_epoch(after, phase.name)
    old_s, new_s = (float(own["cpu_s"].sum() / own["steps"].sum()) for own in (old, new))
    busier = new if new_s > old_s else old
    if busier["samples"].sum() < _LEAST_SAMPLES or max(old_s, new_s) < _LEAST_RATIO * min(old_s, new_s):
        return None
    changes = find_changes(new["epoch"], new["cpu_s"] / new["steps"], 0.6)
    rises = [change.epoch for change in changes if change.after > change.before and new_s > old_s]
    thread = str(busier["thread"][np.argmax(busier["cpu_s"])])
    return Cause(
        "rivals",
        "code",
        new_s - old_s,
        ["waiting for the GIL"],
        [", which ", thread, " holds"],
        phase=phase.name,
        name="waiting for the GIL",
        first_epoch=rises[0] if rises else opening_epoch(after),
        starts_late=bool(rises),
    )


def _rival_tracks(selection: Selection) -> list[int]:
    """Most runs have none, and the whole run's sums tell so without a look at each epoch."""
    rows = selection.rows(
        """SELECT track FROM run_samples JOIN sites USING (site) WHERE track = host AND contains(library, 'python')
        EXCEPT SELECT track FROM steps"""
    )
    return [track for (track,) in rows]


def _by_epoch(selection: Selection, phase: str) -> Columns:
    return selection.columns(
        f"""WITH rivals AS (
            SELECT epoch, thread, sum(weight) / 1e9 AS cpu_s, sum(samples) AS samples FROM named_samples
            WHERE track = host AND list_contains($tracks::INT[], track) AND event = '{CPU_NS}'
                AND contains(library, 'python') AND phase = $own AND {SELECTED} GROUP BY ALL
        ), own AS (SELECT epoch, count(*) AS steps FROM named_steps WHERE phase = $own AND {SELECTED} GROUP BY ALL)
        SELECT own.epoch::DOUBLE AS epoch, steps, coalesce(sum(cpu_s), 0) AS cpu_s,
               coalesce(sum(samples), 0)::BIGINT AS samples, arg_max(thread, cpu_s) AS thread
        FROM own LEFT JOIN rivals ON own.epoch IS NOT DISTINCT FROM rivals.epoch GROUP BY ALL""",
        own=phase,
        tracks=_rival_tracks(selection),
    )
