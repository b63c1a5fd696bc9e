"""When collection ran, and when it was paused."""

from dataclasses import dataclass

import numpy as np

from tb_itt_plugin.importers.vtune.result.database import TICKS_PER_NS, UNIX_EPOCH_OFFSET_NS, Database
from tb_itt_plugin.model.recording import Counter, Ints, Mask

# VTune's collectors stop at slightly different moments. A time further out than this is damage.
_SLACK_TICKS = 60 * 10**9 * TICKS_PER_NS


@dataclass(frozen=True)
class Clock:
    """In ticks. The pauses are in order and do not overlap."""

    start: int
    end: int
    pause_starts: Ints
    pause_ends: Ints

    @property
    def start_unix_ns(self) -> int:
        return self.start // TICKS_PER_NS + UNIX_EPOCH_OFFSET_NS

    @property
    def elapsed_ns(self) -> int:
        return (self.end - self.start) // TICKS_PER_NS

    @property
    def paused_ns(self) -> int:
        return int((self.ns(self.pause_ends) - self.ns(self.pause_starts)).sum())

    def ns(self, ticks: Ints) -> Ints:
        since_start: Ints = np.maximum(ticks, self.start) - self.start
        return since_start // TICKS_PER_NS

    def is_plausible(self, ticks: Ints) -> Mask:
        return (ticks >= max(self.start - _SLACK_TICKS, 0)) & (ticks <= self.end + _SLACK_TICKS)

    def is_paused(self, start: Ints, end: Ints) -> Mask:
        """Whether each stretch lies wholly inside a pause."""
        pause = np.searchsorted(self.pause_starts, start, "right") - 1
        paused: Mask = (pause >= 0) & (end <= np.append(self.pause_ends, 0)[pause])
        return paused

    def pause_counter(self) -> Counter:
        edges = np.column_stack((self.pause_starts, self.pause_ends)).ravel()
        time_ns = np.append(0, self.ns(edges))
        value = np.arange(len(time_ns), dtype=np.float64) % 2
        lasts = np.append(np.diff(time_ns) > 0, True)
        return Counter("VTune paused", "", time_ns[lasts], value[lasts])


def read_clock(database: Database) -> Clock | None:
    """None for a result that finalisation did not finish."""
    rows = database.records("global_elapsed_time_data", "start_tsc", "end_tsc").values()
    spans = [span for span in rows if _is_range(*span)]
    if not spans:
        return None
    start, end = min(span[0] for span in spans), max(span[1] for span in spans)
    pauses = database.records("dd_paused_range", "start_tsc", "end_tsc").values()
    merged: list[list[int]] = []
    for pause_start, pause_end in sorted(pause for pause in pauses if _is_range(*pause)):
        if merged and pause_start <= merged[-1][1] + 1:
            merged[-1][1] = max(merged[-1][1], min(pause_end, end))
        elif pause_start < end:
            merged.append([pause_start, min(pause_end, end)])
    return Clock(start, end, *np.array(merged, np.int64).reshape(-1, 2).T)


def _is_range(start: object, end: object) -> bool:
    return isinstance(start, int) and isinstance(end, int) and 0 <= start <= end
