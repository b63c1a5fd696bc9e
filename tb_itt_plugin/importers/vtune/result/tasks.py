"""ITT task instances."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from tb_itt_plugin.importers.vtune.result.clock import Clock
from tb_itt_plugin.importers.vtune.result.database import NONE, Database, Link
from tb_itt_plugin.importers.vtune.result.remarks import Remark
from tb_itt_plugin.importers.vtune.result.side_files import UnreadableStore, read_side_table
from tb_itt_plugin.importers.vtune.result.threads import ThreadColumns, Threads
from tb_itt_plugin.model.labels import Label
from tb_itt_plugin.model.recording import Intervals, Ints


def read_tasks(
    database: Database, clock: Clock, threads: Threads, remarks: Counter[Remark], faults: list[str]
) -> list[Label]:
    """Gives each thread its slices, and returns their labels."""
    labels, label_of_type = _labels(database)
    type_of_task = database.link("dd_task", "type")
    gathered = ThreadColumns()
    for start, end, task, thread in _batches(database, threads, remarks, faults):
        label = label_of_type(type_of_task(task))
        remarks[Remark.UNNAMED_TASKS] += int((label == NONE).sum())
        label[label == NONE] = len(labels) - 1
        timed, helper = clock.is_plausible(start), threads.is_helper(thread)
        unfinished = (end < start) | ~clock.is_plausible(end)
        end = np.where(unfinished, np.maximum(start, clock.end), end)
        keep = timed & ~helper
        remarks[Remark.BAD_TIMES] += int((~timed).sum())
        remarks[Remark.HELPERS] += int((timed & helper).sum())
        remarks[Remark.EARLY_TASKS] += int((keep & (start < clock.start)).sum())
        remarks[Remark.PAUSED_TASKS] += int((keep & clock.is_paused(start, end)).sum())
        gathered.add(keep, thread, clock.ns(start), clock.ns(end), label.astype(np.int32), unfinished)
    for rowid, columns in gathered.drain():
        threads.track(rowid).slices = Intervals(*columns)
    return labels


def _labels(database: Database) -> tuple[list[Label], Link]:
    """The last label is for tasks whose name is lost."""
    # VTune marks the domains that it brings itself with a percent sign.
    domains = {
        rowid: str(name or "").removeprefix("%")
        for rowid, (name,) in database.records("dd_domain", "name").items()
    }
    ids: dict[Label, int] = {}
    label_of_type = {
        rowid: ids.setdefault(Label(str(name), domains.get(domain, "")), len(ids))
        for rowid, (name, domain) in database.records("dd_task_type", "name", "domain").items()
        if name is not None
    }
    return [*ids, Label("[Unknown task]")], Link.of(label_of_type)


def _batches(
    database: Database, threads: Threads, remarks: Counter[Remark], faults: list[str]
) -> Iterator[tuple[Ints, ...]]:
    if database.has_rows("task_data"):
        for start, end, task, band, count in database.batches(
            "task_data", "start_tsc", "end_tsc", "attr", "__bucket_idx", "count"
        ):
            remarks[Remark.MERGED_TASKS] += int((count > 1).sum())
            yield start, end, task, threads.of_band(band)
        return
    fields = ("start_tsc", "end_tsc", "dd_task", "__bucket_idx.dd_thread")
    found = False
    try:
        for batch in read_side_table(database.folder / "task_data", *fields):
            found = True
            remarks[Remark.UNVERIFIED_LAYOUT] += batch.shape[1]
            yield tuple(batch)
    except UnreadableStore as fault:
        faults.append(f"Tasks are missing, because sqlite-db/task_data {fault}.")
        return
    if not found and database.has_rows("dd_task"):
        faults.append("The result names tasks, but keeps their times in a form that tb-itt does not know.")
