"""Single steps and epochs, with what was called in each."""

from typing import NamedTuple

from tb_itt_plugin.model.columns import Columns, length
from tb_itt_plugin.model.metrics import STEP_READINGS
from tb_itt_plugin.model.recording import CPU_NS
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import SELECTED, Selection


class Calls(NamedTuple):
    steps: Columns
    calls: Columns  # `row` (of `steps`), `node`, `count` and `self_s`, on the stepping thread.


def step_times(selection: Selection) -> Columns:
    """With the readings that tell of a busy machine, which are NaN where they were not taken."""
    return selection.columns(
        f"""SELECT step, track, rank, epoch::DOUBLE AS epoch, phase, number, start_ns, end_ns, has_ops, timed,
            total_ns / 1e9 AS total_s, wait_ns / 1e9 AS wait_s, blocked_ns / 1e9 AS blocked_s, core_wait_s,
            communication_ns / 1e9 AS communication_s, user_s + kernel_s AS cpu_s, has_calls
        FROM named_steps WHERE {SELECTED} ORDER BY start_ns"""
    )


def mean_readings(selection: Selection) -> dict[str, float | None]:
    """Over the timed steps after the first."""
    means = ", ".join(f"avg({key}) AS {key}" for key in STEP_READINGS)
    return selection.records(f"SELECT {means} FROM named_steps WHERE timed AND number > 0 AND {SELECTED}")[0]


def in_steps(run: Run, steps: Columns) -> Calls:
    return _calls(run, steps, "step", "step_calls")


def between_steps(selection: Selection) -> Calls | None:
    """Its steps are the finished epochs, less their steps and the recorder's own work."""
    epochs = selection.columns(
        f"""WITH inside AS (
            SELECT track, epoch, count(*) AS steps, sum(total_ns) AS steps_ns FROM named_steps GROUP BY ALL
        ), own AS (
            SELECT track, epoch, sum(total_ns) AS own_ns FROM named_calls
            WHERE role = 'overhead' AND phase IS NULL AND outermost GROUP BY ALL
        )
        SELECT track, rank, epoch::DOUBLE AS epoch, min(start_ns) AS start_ns, max(end_ns) AS end_ns,
               greatest(sum(end_ns - start_ns) - min(steps_ns) - coalesce(min(own_ns), 0), 0) / 1e9 AS total_s,
               min(steps) AS steps, NULL::DOUBLE AS core_wait_s
        FROM (SELECT *, NULL::TEXT AS phase FROM epochs JOIN tracks USING (track))
        JOIN inside USING (track, epoch) LEFT JOIN own USING (track, epoch)
        WHERE {SELECTED} GROUP BY track, rank, epoch HAVING NOT bool_or(unfinished) ORDER BY start_ns"""
    )
    outside = "(FROM named_calls WHERE phase IS NULL AND role <> 'overhead')"
    return _calls(selection.run, epochs, "epoch", outside) if length(epochs) else None


def other_python_threads(selection: Selection) -> Columns | None:
    """By epoch: the interpreter's samples on threads that run no steps, and the busiest of those threads."""
    # Most runs have none, and the whole run's sums tell so without a look at each epoch.
    tracks = selection.rows(
        """SELECT track FROM run_samples JOIN sites USING (site) WHERE track = host AND site_kind = 'interpreter'
        EXCEPT SELECT track FROM steps"""
    )
    query = f"""WITH others AS (
            SELECT epoch, thread, sum(weight) / 1e9 AS cpu_s, sum(samples) AS samples FROM named_samples
            WHERE track = host AND list_contains($tracks::INT[], track) AND event = '{CPU_NS}'
                AND site_kind = 'interpreter' AND {SELECTED} GROUP BY ALL
        ), own AS (SELECT epoch, count(*) AS steps FROM named_steps WHERE {SELECTED} GROUP BY ALL)
        SELECT own.epoch::DOUBLE AS epoch, steps, coalesce(sum(cpu_s), 0) AS cpu_s,
               coalesce(sum(samples), 0)::BIGINT AS samples, arg_max(thread, cpu_s) AS thread
        FROM own LEFT JOIN others ON own.epoch IS NOT DISTINCT FROM others.epoch GROUP BY ALL"""
    return selection.columns(query, tracks=[track for (track,) in tracks]) if tracks else None


def _calls(run: Run, steps: Columns, key: str, table: str) -> Calls:
    query = f"""SELECT row, node, count, self_ns / 1e9 AS self_s
        FROM (SELECT unnest($keys::BIGINT[]) AS {key}, unnest($tracks::INT[]) AS track, unnest(range($count)) AS row)
        JOIN {table} USING ({key}, track)"""
    parameters = {"keys": steps[key].astype(int).tolist(), "tracks": steps["track"].tolist()}
    return Calls(steps, run.database.columns(query, {**parameters, "count": length(steps)}))
