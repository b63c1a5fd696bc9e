"""Reports written by `vtune -report` or copied from VTune's GUI, told by their content.

bytes -> lines -> sections (grids of text, or a summary) -> reports, counters, slices and summary figures
"""

import re
from pathlib import Path

from tb_itt_plugin.importers.vtune.report import layout, lines
from tb_itt_plugin.importers.vtune.report.grid import Grid
from tb_itt_plugin.importers.vtune.report.summary import add_summary
from tb_itt_plugin.importers.vtune.report.timeline import add_bins, add_intervals
from tb_itt_plugin.importers.vtune.report.totals import add_totals
from tb_itt_plugin.model.notices import InputError, Notice
from tb_itt_plugin.model.recording import Recording
from tb_itt_plugin.model.sources import Progress, Source, file_fingerprint

# `vtune -collect` prints its summary after the program's own output, so both ends of a file are looked at.
_END_BYTES = 128 * 1024
MAX_BYTES = 64 * 1024**2
# One of these is in every report, in any letter case. Files without one are not even decoded.
_MARKS = (
    *(b"cpu time", b"task time", b"task type", b"task count", b"elapsed time", b"wait time", b"clockticks"),
    *(b"event count", b"cpi rate", b"bound", b"computing task", b"timebin", b"duplicatecount", b"function"),
    *(b"platform info", b"hierarchy level", b"vtune: ", b"amplxe: "),
)
_REPORT_NAME = re.compile(
    r"vtune|amplxe|hotspots|uarch|top-?down|hw-events|callstacks|\br\d{3}[a-z]{2}", re.I
)
_TRAINING_LOG_NAME = re.compile(
    r"metric|progress|result|history|log|loss|train|val|test|pred|score|label|data|param|monitor|submission",
    re.I,
)
_EXPORT = "vtune -report hotspots -r RESULT -group-by task-domain,task -format csv > tasks.csv"
_UNKNOWN_KIND = (
    "this is not a profile of a known kind: a VTune report with its header row, a VTune result directory, "
    f"a Chrome or torch.profiler trace, or a tb-itt capture. To get a report, run `{_EXPORT}`."
)


def recognise(path: Path) -> Source | None:
    try:
        if not path.is_file() or not _is_report(path):
            return None
        return Source(path, "vtune.report", file_fingerprint(path))
    except OSError:
        # Nothing but its name can tell what a file is when it cannot be opened.
        return Source(path, "vtune.report", "unreadable") if _named_like_a_report(path) else None


def _is_report(path: Path) -> bool:
    size = path.stat().st_size
    with path.open("rb") as file:
        ends = file.read(_END_BYTES)
        if size < 8 and not ends.strip(b"\0\r\n \xef\xbb\xbf\xfe\xff"):
            return _named_like_a_report(path)
        # Even offsets keep the code units of UTF-16 whole.
        file.seek(max(_END_BYTES, (size - _END_BYTES) // 4 * 4))
        ends += file.read(_END_BYTES)
    letters = ends.replace(b"\0", b"").replace(b"\xc2\xa0", b" ").lower()
    if not any(mark in letters for mark in _MARKS):
        return False
    output = lines.split(ends)
    return output is not None and (bool(output.errors) or layout.holds_report(output.lines))


def _named_like_a_report(path: Path) -> bool:
    if path.suffix.lower() in (".csv", ".tsv") and not _TRAINING_LOG_NAME.search(path.stem):
        return True
    return path.suffix.lower() in (".csv", ".tsv", ".txt", ".report") and bool(_REPORT_NAME.search(path.stem))


def read(source: Source, progress: Progress) -> Recording:
    output = _output_of(source.path)
    recording = Recording("VTune report", metric_source="vtune")
    sections = list(layout.sections(output.lines))
    if not sections:
        raise InputError(_why_no_report(output))
    if output.overlong:
        raise InputError(
            f"line {output.overlong[0]} is longer than the {lines.MAX_LINE_LENGTH:,} characters that can be "
            "read. If it is not part of the report, delete it."
        )
    for done, section in enumerate(sections):
        progress(done / len(sections))
        if section.skipped:
            recording.notices.append(_skipped(section.skipped))
        if not isinstance(section, Grid):
            add_summary(recording, section)
        elif section.rows or section is sections[0]:  # VTune can print a stray header after a summary.
            _add_grid(recording, section)
    for message in (*output.errors, *output.losses):
        text = f"The report may be incomplete, as VTune also said: “{message}”"
        recording.notices.append(Notice("vtune-message", text))
    if (last := output.lines[-1]).text.strip() and not last.ended:
        text = (
            f"Line {last.number}, the last, has no line break. If the file was cut short there, that line's "
            "last figure is wrong and rows are missing: export it again."
        )
        recording.notices.append(Notice("unended-line", text, "info"))
    recording.notices = list(dict.fromkeys(recording.notices))
    return recording


def _skipped(skipped: list[lines.Line]) -> Notice:
    text = (
        f"{len(skipped)} line(s) do not fit the report and were left out, first line {skipped[0].number}: "
        f"“{skipped[0].text.strip()[:80]}”. If they are rows, the file is damaged or cut short: export it "
        "again."
    )
    return Notice("skipped-lines", text)


def _add_grid(recording: Recording, grid: Grid) -> None:
    kind = layout.kind_of(grid.header)
    if kind == "gprof-cc":
        raise InputError(
            "gprof-cc reports are not supported. Export the same calls with `vtune -report top-down -r "
            "RESULT -format csv`, or the functions with `-report hotspots`."
        )
    if grid.short:
        text = (
            f"{len(grid.short)} row(s) have fewer cells than the header, first line {grid.short[0].number}. "
            "They were read from the left. That is right if only empty cells were trimmed; if lines were "
            "broken, export the file again."
        )
        recording.notices.append(Notice("short-rows", text))
    {"bins": add_bins, "intervals": add_intervals}.get(kind or "", add_totals)(recording, grid)


def _output_of(path: Path) -> lines.Output:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(_too_large(path))
    output = lines.split(path.read_bytes())
    if output is None:
        raise InputError(
            "this is a binary file, and not a profile of a known kind. If it is a workbook or an archive "
            "that holds a VTune report, save the sheet as CSV or unpack it."
        )
    return output


def _too_large(path: Path) -> str:
    if not _is_report(path):
        return _UNKNOWN_KIND
    return (
        f"the report is larger than the {MAX_BYTES // 1024**2} MiB that can be read. Export less of it, "
        "with `-limit`, `-column` or `-time-filter`, or open the result directory instead."
    )


def _why_no_report(output: lines.Output) -> str:
    if output.errors:
        return f"the file holds VTune's error instead of a report: “{output.errors[0]}”"
    if output.from_vtune:
        return (
            "the file holds VTune's progress messages but no report. Those go to stderr, and the report to "
            f"stdout: `{_EXPORT}`."
        )
    text = "\n".join(line.text for line in output.lines[:50]).strip()
    if not text:
        return (
            "the file is empty. Some VTune versions leave it so with `-report-output`; redirect the output "
            f"instead: `{_EXPORT}`."
        )
    if text.lower().startswith(("<!doctype html", "<html")):
        return "HTML reports are not supported. Export with `-format csv` or `-format text` instead."
    return _UNKNOWN_KIND
