"""Counts what could not be read as it was meant, and words the notices."""

import os
from dataclasses import dataclass, field

import numpy as np

from tb_itt_plugin.importers.capture.records import StreamFile, whole
from tb_itt_plugin.importers.capture.state import SILENCE_S, Control, Status
from tb_itt_plugin.model.arrays.columns import Array
from tb_itt_plugin.model.notices import Notice

_WRITE_FAILED, _DETAIL_FULL, _FULL = 1, 2, 4
_COPY_AGAIN = "If this is a copy, copy the capture again."


@dataclass
class Losses:
    damaged_records: int = 0
    missing_records: int = 0
    missing_files: int = 0
    nameless_records: int = 0
    damaged_files: set[str] = field(default_factory=set)
    unmatched_ends: int = 0
    early_spans: int = 0
    pauses: int = 0
    ignored: set[str] = field(default_factory=set)

    def notices(self) -> list[Notice]:
        files = sorted(self.damaged_files)
        named_files = ", ".join(files[:5]) + (f" and {len(files) - 5:,} more" if len(files) > 5 else "")
        candidates = [
            (
                self.damaged_records,
                "damaged-records",
                f"{self.damaged_records:,} records are damaged. Tasks that began in them are left out, and "
                f"tasks that may have ended in them are marked unfinished. {_COPY_AGAIN}",
            ),
            (
                self.missing_records,
                "cut-short",
                f"Files were cut short, and their last {self.missing_records:,} records are missing. "
                f"{_COPY_AGAIN}",
            ),
            (
                self.missing_files,
                "files-missing",
                f"{self.missing_files:,} of the capture's files are missing, and with them perhaps whole "
                f"threads or workers. {_COPY_AGAIN}",
            ),
            (
                self.nameless_records,
                "names-lost",
                f"The names of {self.nameless_records:,} records are missing from the labels file, so they "
                f'are called "(name lost)". {_COPY_AGAIN}',
            ),
            (
                len(files),
                "damaged-files",
                f"Damaged or missing: {named_files}. Whatever is whole was read. {_COPY_AGAIN}",
            ),
            (
                self.unmatched_ends,
                "ends-without-begins",
                f"{self.unmatched_ends:,} overlapped tasks, events or frames ended whose begin was not "
                "recorded. Their lengths are unknown, so they are not shown.",
            ),
            (
                self.early_spans,
                "recorded-too-early",
                f"{self.early_spans:,} ranges were given times from before the profile was opened, and "
                "that part is not shown. `record` takes times on the clock of time.monotonic_ns().",
            ),
            (
                self.pauses,
                "paused",
                f"The program paused ITT collection (pauses: {self.pauses:,}). Tasks that began during a "
                "pause were not recorded. Remove the calls to `pause` to record them.",
            ),
            (
                len(self.ignored),
                "itt-calls-ignored",
                "The program made ITT calls that the collector does not keep as they were meant: "
                f"{'; '.join(sorted(self.ignored))}.",
            ),
        ]
        return [Notice(code, text) for count, code, text in candidates if count]


def status_notices(status: Status) -> list[Notice]:
    kept = "Every task that had finished is here, and those that were open are marked unfinished."
    if status is Status.KILLED:
        return [
            Notice("killed", f"The process ended without closing its profile, as when it is killed. {kept}")
        ]
    if status is Status.SILENT:
        text = (
            f"The profile was not closed, and nothing was recorded in the last {SILENCE_S // 60} minutes: "
            f"the process was killed, or the capture was copied while it ran. {kept}"
        )
        return [Notice("killed", text)]
    return []


def problem_notices(control: Control) -> list[Notice]:
    """For trouble that never reached the journal, because the disk was full or the process was killed."""
    notices = []
    if control.problems & _WRITE_FAILED:
        reason = os.strerror(control.error & 0xFFFF)
        text = (
            f"Writing the capture failed ({reason}), so its end is missing. Record where there is more room."
        )
        notices.append(Notice("write-failed", text))
    if control.problems & _FULL:
        notices.append(Notice("capture-full", "The capture reached max_bytes. Raise it to record the rest."))
    elif control.problems & _DETAIL_FULL:
        notices.append(Notice("detail-full", "Ops stopped near max_bytes. Raise it, or raise `every`."))
    return notices


def whole_records(files: list[StreamFile], record: np.dtype[np.void], losses: Losses) -> Array:
    """All that small files hold. The damaged ones are counted."""
    pieces = [np.empty(0, record)]
    for file in files:
        words = file.read(0, file.count)
        is_whole = whole(words, 0)
        losses.damaged_records += int((~is_whole).sum()) if file.header_is_whole else 0
        pieces.append(words[is_whole].view(record).ravel())
    return np.concatenate(pieces)
