"""Reports written by `vtune -report` or copied from VTune's GUI, told by their content.

file -> bytes -> lines -> sections (grids of text, or a summary) -> reports, counters, slices and summary figures
"""

from pathlib import Path

from tb_itt_plugin.importers.vtune.report import causes, content, layout, lines
from tb_itt_plugin.importers.vtune.report.grid import Grid
from tb_itt_plugin.model.notices import InputError, Notice
from tb_itt_plugin.model.recording import Recording
from tb_itt_plugin.model.sources import Progress, Source, file_fingerprint

# One of these is in every report, in any letter case. Files without one are not even decoded.
_MARKS = (
    *(b"cpu time", b"task time", b"task type", b"task count", b"elapsed time", b"wait time", b"clockticks"),
    *(b"event count", b"cpi rate", b"bound", b"computing task", b"timebin", b"duplicatecount", b"function"),
    *(b"platform info", b"hierarchy level", b"vtune: ", b"amplxe: "),
)


def recognise(path: Path) -> Source | None:
    return (
        Source(path, "vtune.report", file_fingerprint(path)) if path.is_file() and _is_report(path) else None
    )


def _is_report(path: Path) -> bool:
    try:
        excerpt = content.excerpt_of(path)
    except (InputError, OSError):
        return False
    letters = excerpt.replace(b"\0", b"").replace(b"\xc2\xa0", b" ").lower()
    if not any(mark in letters for mark in _MARKS):
        return False
    output = lines.split(excerpt)
    return output is not None and (bool(output.errors) or layout.holds_report(output.lines))


def read(source: Source, progress: Progress) -> Recording:
    outputs = _outputs_of(source.path)
    reports = {title: output for title, output in outputs.items() if layout.holds_report(output.lines)}
    if not reports:
        raise InputError(causes.why_no_report(next(iter(outputs.values()), lines.Output())))
    recording = Recording("VTune report", metric_source="vtune")
    for output in reports.values():
        _add_output(recording, output, progress)
    if others := [f"“{title}”" for title in outputs if title not in reports]:
        text = f"These sheets hold no report with its header row, and were left out: {', '.join(others)}."
        recording.notices.append(Notice("skipped-sheets", text, "info"))
    recording.notices = list(dict.fromkeys(recording.notices))
    return recording


def _add_output(recording: Recording, output: lines.Output, progress: Progress) -> None:
    from tb_itt_plugin.importers.vtune.report.summary import add_summary

    sections = list(layout.sections(output.lines))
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


def _skipped(skipped: list[lines.Line]) -> Notice:
    text = (
        f"{len(skipped)} line(s) do not fit the report and were left out, first line {skipped[0].number}: "
        f"“{skipped[0].text.strip()[:80]}”. If they are rows, the file is damaged or cut short: export it "
        "again."
    )
    return Notice("skipped-lines", text)


def _add_grid(recording: Recording, grid: Grid) -> None:
    from tb_itt_plugin.importers.vtune.report.timeline import add_bins, add_intervals
    from tb_itt_plugin.importers.vtune.report.totals import add_totals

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


def _outputs_of(path: Path) -> dict[str, lines.Output]:
    """By the title of each sheet that is not empty."""
    try:
        parts = content.parts_of(path)
    except content.TooLargeError:
        if _is_report(path):
            raise
        raise InputError(causes.UNKNOWN_KIND) from None
    outputs = {}
    for title, part in parts.items():
        if (output := lines.split(part)) is None:
            raise InputError(causes.BINARY)
        if output.lines or output.from_vtune:
            outputs[title] = output
    return outputs
