"""What reading a result can have to tell the user, and the commands that mend a result."""

import shlex
from enum import Enum
from pathlib import Path

from tb_itt_plugin.model.notices import Notice, Severity

TASK_REPORT_OPTIONS = ("-report", "hotspots", "-group-by", "task-domain,task", "-format", "csv")


class Remark(Enum):
    """A notice's code, severity and text."""

    PAUSED_SAMPLES = (
        "vtune-paused-samples",
        "info",
        "Samples taken while collection was paused are left out, as in VTune: {count}.",
    )
    PAUSED_TASKS = (
        "vtune-paused-tasks",
        "warning",
        "Tasks that ran wholly while collection was paused: {count}. Their times are shown, but no CPU time "
        "or hardware event was measured for them.",
    )
    HELPERS = ("vtune-helpers", "info", "Samples and tasks of VTune's own processes are left out: {count}.")
    EARLY_TASKS = (
        "vtune-early-tasks",
        "info",
        "Tasks that began before collection did, and are shown from its start: {count}.",
    )
    BAD_TIMES = (
        "vtune-bad-times",
        "warning",
        "Tasks and samples that are left out because their times lie far outside the collection: {count}. "
        "{finalize}",
    )
    UNNAMED_TASKS = (
        "vtune-unnamed-tasks",
        "warning",
        "Tasks whose name is missing from the result, shown as [Unknown task]: {count}. {finalize}",
    )
    MERGED_TASKS = (
        "vtune-merged-tasks",
        "warning",
        "Records that stand for several tasks, but are shown and counted as one: {count}. {export}",
    )
    UNKNOWN_EVENTS = (
        "vtune-unknown-events",
        "warning",
        "Samples that are left out because the result does not name their hardware event: {count}.",
    )
    UNVERIFIED_LAYOUT = (
        "vtune-unverified-layout",
        "warning",
        "Records that were read from files whose layout has never been checked against VTune: {count}. "
        "Compare the totals with VTune's own. {export}",
    )
    NO_TASKS = (
        "vtune-no-tasks",
        "info",
        "The result holds no ITT tasks, so there are functions but no ops or steps. Wrap training in "
        "`tb_itt.profile`, or start it with `tb-itt run --vtune hotspots`.",
    )
    NO_SAMPLES = (
        "vtune-no-samples",
        "info",
        "The result holds no samples, so CPU time and hardware metrics are unknown. "
        "Collect with `hotspots` or `uarch-exploration` to get them.",
    )
    NO_FREQUENCY = (
        "vtune-no-frequency",
        "warning",
        "The result does not give the CPU's frequency, so CPU time is unknown. Copy it with its .vtune file.",
    )
    WORKERS = (
        "vtune-workers",
        "info",
        "Samples of OpenMP workers are charged to the op that the training thread was running. VTune leaves "
        "them on their own threads, so its CPU time and events for an op can be lower.",
    )

    def notice(self, count: int, folder: Path) -> Notice:
        value: tuple[str, Severity, str] = self.value
        code, severity, text = value
        advice = {"finalize": how_to_finalize(folder), "export": how_to_export(folder)}
        return Notice(code, text.format(count=f"{count:,}", **advice), severity)


def how_to_finalize(folder: Path) -> str:
    # The folder's name alone, because notices go into shared reports and its path may hold a user's name.
    command = shlex.join(("vtune", "-finalize", "-result-dir", folder.resolve().name))
    return f"Rebuild its database with `{command}`, where it was collected."


def how_to_export(folder: Path) -> str:
    command = shlex.join(("vtune", *TASK_REPORT_OPTIONS, "-result-dir", folder.resolve().name))
    return f"`{command} > tasks.csv` writes VTune's totals for each task, which tb-itt reads."
