"""A cut or damaged report gives what is whole, or says what is wrong."""

import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tb_itt_plugin.analysis.tables.reports import report_table
from tb_itt_plugin.analysis.tables.reports.tree import report_tree
from tb_itt_plugin.analysis.tables.rows import GROUPINGS
from tb_itt_plugin.importers.vtune import report
from tb_itt_plugin.importers.vtune.report.content import MAX_BYTES
from tb_itt_plugin.importers.vtune.report.lines import MAX_LINE_LENGTH
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.sources import Source
from tests.reports.synthetic import MEMORY, SUMMARY, TASKS, UARCH, delimited, ruled

TABLES = {"comma": delimited(TASKS), "tab": delimited(TASKS, "\t"), "text": ruled(TASKS)}
EVERY_KIND = [
    *TABLES.values(),
    UARCH,
    SUMMARY,
    "Hierarchy Level,Metric Name,Metric Value\n0,Elapsed Time,4.5\n1,CPU Time,2.5\n0,Top Tasks,\n"
    "0,Task Type,Task Time,Task Count\n0,f,1.0,2\n0,Collection and Platform Info,\n1,CPU,\n2,Frequency,2100000000\n",
    'Function Stack,CPU Time:Total,CPU Time:Self\nTotal,100.0,0\n "f<a, b>",100.0,2.5\n  g,50.0,1.0\n',
    ruled(
        [
            ["Function", "Function Stack", "CPU Time"],
            ["f", "", "3.000s"],
            ["", "g", "3.000s"],
            ["", "h", "0s"],
        ]
    ),
    'timeBin,Bin Start Time,Bin End Time,"Total, GB/sec:Self"\n0,0.0,1.5,2.25\n1,1.5,3.0,4.5\n',
    "name\tstartTime\tendTime\tduplicateCount\nf\t0.1\t0.2\t0\ng\t0.3\t0.4\t3\n",
]
SEEDED = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck), max_examples=600
)


@pytest.fixture
def read(tmp_path):
    """Gives the recording, or None if the file was refused with a message."""

    def read_bytes(content):
        path = tmp_path / "report"
        path.write_bytes(content)
        report.recognise(path)
        try:
            return report.read(Source(path, "vtune.report", ""), lambda _: None)
        except InputError as error:
            assert len(str(error)) > 30
            return None

    return read_bytes


def rows_of(recording):
    return [row for table in recording.reports for row in table.rows]


def figures(recording):
    """Without the names, as a line break between quotes is a part of one."""
    return [(row.count, row.total_s, row.cpu_s, row.metrics) for row in rows_of(recording)]


def codes(recording):
    return {notice.code for notice in recording.notices}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("form", TABLES)
def test_any_cut_keeps_the_whole_rows_and_admits_to_the_rest(read, form, encoding):
    text = TABLES[form]
    whole = rows_of(read(text.encode(encoding)))
    header_lines = text.count("\n") - len(whole)
    for length in range(text.index(TASKS[1][0]), len(text)):
        recording = read(text[:length].encode(encoding))
        complete = text[:length].count("\n") - header_lines
        assert recording is not None, length
        assert rows_of(recording)[:complete] == whole[:complete]
        assert text[length - 1] == "\n" or "unended-line" in codes(recording)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_cut_inside_a_character_keeps_the_figures(read, encoding):
    content = delimited([*TASKS, TASKS[3]]).encode(encoding)
    whole = rows_of(read(content))
    recording = read(content[: content.rindex("ö".encode(encoding)[-2:]) + 1])
    assert recording is None or [row.metrics for row in rows_of(recording)] == [
        row.metrics for row in whole[:3]
    ]


def test_any_cut_of_a_summary_gives_true_figures_or_admits_to_it(read):
    whole = read(SUMMARY.encode()).summary
    for length in range(len(SUMMARY)):
        recording = read(SUMMARY[:length].encode())
        if recording and "unended-line" not in codes(recording):
            assert recording.summary.items() <= whole.items()


@pytest.mark.parametrize("noise", ["\n", "Killed\n", "\nepoch 3, step 7\n"])
@pytest.mark.parametrize("form", TABLES)
def test_foreign_output_anywhere_in_a_table_never_changes_a_figure_silently(read, form, noise):
    text = TABLES[form]
    whole = figures(read(text.encode()))
    for at in range(text.index(TASKS[1][0]), len(text)):
        recording = read((text[:at] + noise + text[at:]).encode())
        if recording and not {"skipped-lines", "unreadable-cells", "short-rows"} & codes(recording):
            assert figures(recording) == whole, at


@SEEDED
@given(st.sampled_from(EVERY_KIND), st.data())
def test_no_damage_crashes(read, text, data):
    content = text.encode()
    pieces = [
        b"",
        b"\n",
        b'"',
        b",",
        b"\t",
        b" ",
        b"-",
        b"\0",
        b"\xff",
        b"e999",
        b"9" * 400,
        "²".encode(),
        b": ",
    ]
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(content)))
        content = (
            content[:at] + data.draw(st.sampled_from(pieces)) + content[at + data.draw(st.integers(0, 12)) :]
        )
    if recording := read(content):
        report_tree(recording.reports)
        for table in filter(None, (report_table(recording.reports, by) for by in GROUPINGS)):
            assert all(
                0 <= (time_s or 0) < float("inf") for row in table.rows for time_s in (row.total_s, row.cpu_s)
            )


def test_a_cell_that_a_spreadsheet_spoiled_is_unknown(top):
    answer = top("Task Type,CPU Time,Task Count\nf,01-May,3\n")
    assert (answer["rows"][0]["cpu_s"], answer["rows"][0]["count"]) == (None, 3)
    assert "“01-May” under “CPU Time” on line 2" in answer["notices"]["unreadable-cells"]


@pytest.mark.parametrize("cell", ["NaN", "n/a", "#N/A", "-nan", "inf", "null"])
@pytest.mark.parametrize("heading", ["CPU Time", "Wait Count"])
def test_a_word_in_place_of_a_number_is_unknown_and_told(top, heading, cell):
    answer = top(f"Task Type,Task Time,{heading}\nf,2.0,{cell}\ng,1.0,3\n")
    assert (answer["rows"][0]["cpu_s"], answer["rows"][0]["metrics"].get(heading)) == (None, None)
    assert f"“{cell}” under “{heading}” on line 2" in answer["notices"]["unreadable-cells"]


@pytest.mark.parametrize("value", ["NaN", "n/a", "01-May"])
def test_a_word_in_place_of_a_summarys_figure_is_unknown_and_told(top, value):
    answer = top(SUMMARY.replace("15.000s", value))
    assert answer["summary"]["cpu_s"] is None
    assert f"“{value}” under “CPU Time” on line 2" in answer["notices"]["unreadable-cells"]


def test_what_vtune_itself_leaves_open_needs_no_notice(top):
    assert "unreadable-cells" not in top(SUMMARY)["notices"] | top(delimited(TASKS))["notices"]


def test_a_file_past_the_size_limit_is_refused(save, refusal):
    path = save(MEMORY + "aten::x,1.0,1.0,1.0,1,1.0,1\n" * 6000)
    os.truncate(path, MAX_BYTES + 1)
    assert "larger than the 64 MiB" in refusal(path)


def test_a_line_past_the_length_limit_is_refused(top, refusal):
    def with_line_of(length):
        return "Function,CPU Time\n" + "f" * (length - 4) + ",1.5\n"

    assert top(with_line_of(MAX_LINE_LENGTH))["rows"][0]["cpu_s"] == 1.5
    assert "line 2 is longer than the 100,000" in refusal(with_line_of(MAX_LINE_LENGTH + 1))
