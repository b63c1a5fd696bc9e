"""Why a file holds no report, and whether it was meant to."""

import re

from tb_itt_plugin.importers.vtune.report import lines, numbers
from tb_itt_plugin.importers.vtune.report.grid import split_cells

_EXPORT = "vtune -report hotspots -r RESULT -group-by task-domain,task -format csv > tasks.csv"
UNKNOWN_KIND = (
    "this is not a profile of a known kind: a VTune report with its header row, a VTune result directory, "
    f"a Chrome or torch.profiler trace, or a tb-itt capture. To get a report, run `{_EXPORT}`."
)
BINARY = (
    "this is a binary file, and not a profile of a known kind. Of workbooks, only .xlsx is read: save the sheet "
    "as CSV. Of archives, only .zip, .tar and .gz are, by those suffixes: unpack it."
)
_FIRST_LINES = 20
_HTML = re.compile(
    r"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*<(!doctype html|html|head|body|table)\b", re.I | re.DOTALL
)
# Times as VTune prints them, its buckets, and the names of ops and of C++.
_OF_A_REPORT = re.compile(r"\d[.,]\d{6}\b|\d\.\d{3}s\b|\[Outside any task\]|\w::\w")


def why_no_report(output: lines.Output) -> str:
    if output.errors:
        return f"the file holds VTune's error instead of a report: “{output.errors[0]}”"
    if lacks_only_a_header(output):
        return f"the rows have no header row, so what their figures mean is unknown. Put it back, or run `{_EXPORT}`."
    if output.from_vtune:
        return (
            "the file holds VTune's progress messages but no report. Those go to stderr, and the report to "
            f"stdout: `{_EXPORT}`."
        )
    if not _first_lines(output):
        return (
            "the file is empty. Some VTune versions leave it so with `-report-output`; redirect the output "
            f"instead: `{_EXPORT}`."
        )
    if is_html(output):
        return "HTML reports are not supported. Export with `-format csv` or `-format text` instead."
    return UNKNOWN_KIND


def is_html(output: lines.Output) -> bool:
    return _HTML.match("\n".join(_first_lines(output))) is not None


def lacks_only_a_header(output: lines.Output) -> bool:
    """Whether every line, from the first, is a name and then figures."""
    texts = [text for text in _first_lines(output) if text.strip("- ")]
    if not any(map(_OF_A_REPORT.search, texts)):
        return False
    tables = [[split_cells(text, delimiter) for text in texts] for delimiter in "\t,;|"]
    tables.append([re.split(" {2,}", text.strip()) for text in texts])
    return any(
        all(name and not numbers.scan(name) and any(map(numbers.scan, cells)) for name, *cells in rows)
        for rows in tables
    )


def _first_lines(output: lines.Output) -> list[str]:
    return [line.text for line in output.lines[:_FIRST_LINES] if line.text.strip()]
