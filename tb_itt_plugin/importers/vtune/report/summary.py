"""Summary reports: figures for the whole run, the machine, and the few tasks and functions that cost most."""

import re
from collections import Counter
from datetime import UTC, datetime

from tb_itt_plugin.importers.vtune.report import headings, numbers
from tb_itt_plugin.importers.vtune.report.derived import Derivation, in_catalogue_unit
from tb_itt_plugin.importers.vtune.report.grid import Grid
from tb_itt_plugin.importers.vtune.report.hybrid import CoreKinds
from tb_itt_plugin.importers.vtune.report.outline import PLATFORM, Entry, Outline
from tb_itt_plugin.importers.vtune.report.totals import read_totals
from tb_itt_plugin.importers.vtune.report.values import (
    FRACTIONS,
    Value,
    as_percentage,
    read_columns,
    unreadable_notices,
    without_number,
)
from tb_itt_plugin.model.metrics.core_kinds import core_kind
from tb_itt_plugin.model.notices import InputError, Notice
from tb_itt_plugin.model.recording import Recording

_PRIVATE = {
    "Application Command Line": "Command",
    "Computer Name": "Host",
    "User Name": "User",
    "Environment Variables": "Environment",
}
_BANDWIDTH = {
    "Average": "dram_gb_per_s",
    "Observed Maximum": "dram_peak_gb_per_s",
    "Platform Maximum": "dram_limit_gb_per_s",
}
_TOP_LEVEL = ("retiring_pct", "front_end_bound_pct", "bad_speculation_pct", "back_end_bound_pct")
# What follows a figure: "38.5% of Pipeline Slots", "14.2% (5.662 out of 40 logical CPUs)".
_REMARK = re.compile(r"(?<! ) +(\(|of |from |out of ).*")
_BUSY_CORES = re.compile(r"\(([\d.,]+) out of")


def add_summary(recording: Recording, outline: Outline) -> None:
    if not (outline.entries or outline.tables):
        recording.notices.append(
            Notice("empty-report", "The summary has a header but no figures. Export it again.")
        )
    # An entry without a value is a heading if it has children, and otherwise a figure that was not measured.
    parents = {entry.path[:-1] for entry in outline.entries}
    measured = [
        entry
        for entry in outline.entries
        if entry.path[0] != PLATFORM and (entry.value or (len(entry.path) > 1 and entry.path not in parents))
    ]
    figures, heading_of = _figures(measured, recording.notices)
    for title, grid in outline.tables:
        if headings.grouping_of(grid.header[0]):
            report = read_totals(grid, recording.notices)
            report.grouping = f"top {report.grouping}"
            recording.reports.append(report)
        else:
            cells = _cells(title, grid, recording.notices)
            figures |= cells
            heading_of |= {key: key for key in cells}
    if recording.summary.get("elapsed_s") not in (None, figures.get("elapsed_s")):
        raise InputError("the file holds the summaries of several results. Save each in a file of its own.")
    cpu_s, elapsed_s, paused_s = (figures.get(key) for key in ("cpu_s", "elapsed_s", "Paused Time"))
    if isinstance(cpu_s, float) and isinstance(elapsed_s, float) and elapsed_s and not paused_s:
        figures.setdefault("cores_used", cpu_s / elapsed_s)
    recording.summary |= Derivation(heading_of).added_to(figures)
    for entry in outline.entries:
        if entry.value and entry.path[0] == PLATFORM:
            _add_platform_fact(recording, " ".join(entry.path[1:]), entry.value)


def _figures(entries: list[Entry], notices: list[Notice]) -> tuple[dict[str, Value], dict[str, str]]:
    scanned = [numbers.scan(_REMARK.sub("", entry.value)) for entry in entries]
    mark = numbers.decimal_mark(
        numbers.Cell(entry.line, printed, "Count" in entry.path[-1] or headings.is_count(entry.path[-1]))
        for entry, printed in zip(entries, scanned, strict=True)
        if printed
    )
    # Nearly everything hangs under the elapsed time, and some under "CPU"; tables' headings have neither.
    paths = [
        ":".join([name for name in entry.path[:-1] if name not in ("Elapsed Time", "CPU")] + [entry.path[-1]])
        for entry in entries
    ]
    leaves = Counter(entry.path[-1] for entry in entries)
    figures: dict[str, Value] = {}
    heading_of = {}
    unreadable: list[str] = []
    for entry, printed, path, key in zip(entries, scanned, paths, headings.keys_for(paths), strict=True):
        if key == path and leaves[entry.path[-1]] == 1 and not core_kind(path):
            key = entry.path[-1]
        heading_of[key] = path
        if printed:
            figures[key] = in_catalogue_unit(key, numbers.value_of(printed, mark))
        else:
            figures[key] = without_number(entry.value, path, entry.line, unreadable)
        if core_kind(path) and key == headings.key_of(path):  # A short key does not say whose figure it is.
            figures[path], heading_of[path] = figures[key], path
        busy = _BUSY_CORES.search(numbers.narrowed(entry.value))
        if key == "cpu_utilization_pct" and busy and (cores := numbers.scan(busy[1])):
            figures.setdefault("cores_used", numbers.value_of(cores, mark))

    # Old versions print fractions. The top level tells, as it adds up to about 1 or about 100.
    top_level = [value for key in _TOP_LEVEL if isinstance(value := figures.get(key), float)]
    if len(top_level) == len(_TOP_LEVEL) and 0 < sum(top_level) < 2:
        shares = [key for key, path in heading_of.items() if headings.is_share(path)]
        figures |= {key: as_percentage(figures[key]) for key in shares}
        notices.append(FRACTIONS)
    kinds = CoreKinds(heading_of)
    notices += unreadable_notices(unreadable) + kinds.notices([figures])
    return kinds.without_idle(figures), heading_of


def _cells(title: str, grid: Grid, notices: list[Notice]) -> dict[str, Value]:
    """A small table, such as that of bandwidths or events, as figures named by row and column."""
    names, *columns = read_columns(grid, notices, frozenset({0}))
    figures: dict[str, Value] = {}
    for position, name in enumerate(names.values):
        for column in columns:
            if name == "DRAM, GB/sec" and column.heading in _BANDWIDTH:
                key = _BANDWIDTH[column.heading]
            elif headings.plain(column.heading) == "hardware event count":
                key = f"Hardware Event Count:{name}"
            else:
                key = ":".join(filter(None, (title, str(name), column.heading)))
            figures[f"{key} [{position + 1}]" if key in figures else key] = column.values[position]
    return figures


def _add_platform_fact(recording: Recording, name: str, value: str) -> None:
    if name in _PRIVATE:
        recording.private[_PRIVATE[name]] = value
        return
    if name == "CPU Logical CPU Count" and value.isdecimal():
        recording.summary["logical_cpus"] = float(value)
    elif name == "Collection start time" and re.fullmatch(r"[\d:]{8} \d\d/\d\d/\d{4} UTC", value):
        try:
            start = datetime.strptime(value, "%H:%M:%S %d/%m/%Y UTC").replace(tzinfo=UTC)
            recording.start_unix_ns = int(start.timestamp()) * 10**9
        except ValueError:
            pass  # It is still shown as it was written.
    label = {"CPU Name": "CPU", "GPU Name": "GPU", "CPU Logical CPU Count": "Logical CPUs"}.get(name, name)
    recording.setup[label] = _with_unit(name, value)


def _with_unit(name: str, value: str) -> str:
    """CSV gives bare hertz and bytes where text gives units."""
    if not re.fullmatch(r"\d{5,}(\.\d+)?", value):
        return value
    for word, unit, size in (("frequency", "GHz", 1e9), ("bandwidth", "GB/s", 1e9), ("size", "MB", 1e6)):
        if word in name.lower():
            return f"{float(value) / size:.1f} {unit}"
    return value
