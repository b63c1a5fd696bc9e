"""A count of everything that was repaired or left out, which becomes the trace's notices."""

from collections import Counter
from enum import Enum

from tb_itt_plugin.model.notices import Notice, Severity


class Loss(Enum):
    """A notice's code, severity and text."""

    TRUNCATED = (
        "trace-truncated",
        "warning",
        "The file is truncated. Every complete event was kept, and whatever followed is missing. "
        "If the profiler has finished writing, copy or record the trace again.",
    )
    CORRUPT_GZIP = (
        "trace-corrupt-gzip",
        "warning",
        "The gzip data is corrupt, so events may be missing or altered. Copy the file again.",
    )
    TRAILING = (
        "trace-trailing-data",
        "warning",
        "More events follow the end of the event list and were not read. Keep one trace in each file.",
    )
    REPAIRED = (
        "trace-repaired",
        "warning",
        "Events that were invalid JSON and were repaired: {count}. Torch does not escape names, so keep "
        "quotes, backslashes and bytes that are not UTF-8 out of them.",
    )
    UNREADABLE_ARGS = (
        "trace-unreadable-args",
        "warning",
        "Events that were kept without their args, which were invalid JSON beyond repair: {count}.",
    )
    UNREADABLE = (
        "trace-unreadable-events",
        "warning",
        "Entries that were skipped because they are not readable as trace events: {count}. "
        "Totals may be too low; export the trace again.",
    )
    UNKNOWN_PHASE = (
        "trace-unknown-phases",
        "warning",
        'Events that were skipped because the format has no such "ph": {count}. Totals may be too low.',
    )
    BAD_TIME = (
        "trace-bad-times",
        "warning",
        "Events that were skipped because their time is missing or impossible: {count}. "
        "Totals may be too low.",
    )
    UNMATCHED_END = (
        "trace-unmatched-ends",
        "warning",
        "End events that were skipped because no range was open: {count}. "
        "Their ranges probably began before tracing did.",
    )
    NOT_A_NUMBER = (
        "trace-counter-values",
        "warning",
        "Counter values that are not numbers, and are left out or drawn as gaps: {count}.",
    )
    NOTES = (
        "trace-args-thinned",
        "info",
        "Args vary too much, or are too long, to keep in full, so some slices show only part of theirs. "
        "Times and counts are complete.",
    )
    FACTS = (
        "trace-shapes-thinned",
        "warning",
        "There are too many different shapes and sizes to keep, so some ops are listed without theirs. "
        "Times and counts are complete; record fewer steps to see every shape.",
    )
    NOT_SHOWN = (
        "trace-not-shown",
        "info",
        "Events of kinds that are not shown, and that count in no total: {count}.",
    )
    UNLINKED_KERNEL = (
        "trace-unlinked-kernels",
        "info",
        "Kernels and copies that belong to no op, because their launch was not traced or lay outside all ops: "
        "{count}. They have their own rows, and count in no op's device time.",
    )
    STUB_STEP = (
        "trace-stub-step",
        "info",
        "The last ProfilerStep holds only what ran between the last `step()` and the profiler's end, "
        "so it does not count as a step.",
    )


class Losses:
    def __init__(self) -> None:
        self.counts: Counter[Loss] = Counter()
        self._not_shown: Counter[str] = Counter()

    def add(self, loss: Loss, count: int = 1) -> None:
        self.counts[loss] += count

    def not_shown(self, kind: str, count: int = 1) -> None:
        self.add(Loss.NOT_SHOWN, count)
        self._not_shown[kind] += count

    def notices(self) -> list[Notice]:
        return [self._notice(loss) for loss in Loss if self.counts[loss]]

    def _notice(self, loss: Loss) -> Notice:
        value: tuple[str, Severity, str] = loss.value
        code, severity, text = value
        count = f"{self.counts[loss]:,}"
        if loss is Loss.NOT_SHOWN:
            count = ", ".join(f"{kind} ({number:,})" for kind, number in self._not_shown.most_common())
        return Notice(code, text.format(count=count), severity)
