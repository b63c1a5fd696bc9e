"""A file as people save it gives what a clean one gives, or a message that names the cause."""

import csv

import pytest

from tb_itt_plugin.analysis.tables.reports.tree import report_tree
from tb_itt_plugin.runs.paths import open_selection
from tests.reports.synthetic import SUMMARY, TASKS, delimited, ruled, with_cells

CLEAN = delimited(TASKS)
PROGRESS = "vtune: Executing actions 75 % Generating a report".ljust(79)
FULL_WIDTH = {ord(mark): ord(mark) + 0xFEE0 for mark in "0123456789.,%"}


def with_units(row):
    name, cpu, share, misses, odd, total, count = row
    grouped = [f"{int(cell):,}" for cell in (misses, count)]
    return [name, f"{cpu}s", share and f"{share}%", grouped[0], odd, f"{float(total) * 1000:g}ms", grouped[1]]


FORMS = {
    **{f"delimiter {mark!r}": delimited(TASKS, mark) for mark in "\t;|:#"},
    "text": ruled(TASKS),
    "no-break spaces": ruled(TASKS).replace(" ", "\u00a0"),
    "markdown": f"```text\n{ruled(TASKS)}```\n",
    "all quoted": delimited(TASKS, quoting=csv.QUOTE_ALL),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "big-endian utf-16": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "column filter": "war:Column filter is ON.\n" + CLEAN,
    "progress": f"{PROGRESS}\r{PROGRESS}\r{CLEAN}vtune: Executing actions 100 % done\n",
    "progress on the header's line": PROGRESS + ruled(TASKS),
    "program's output": "epoch,loss\n1,0.25\nTotal time: 3s\n" + CLEAN,
    "title and empty rows": delimited([["My results", "", ""], [""] * 7, *TASKS[:2], [""] * 7, *TASKS[2:]]),
    "spreadsheet's hint": "sep=;\n" + delimited(TASKS, ";"),
    "padded columns": delimited([[*row, "", ""] for row in TASKS]),
    "repeated header": delimited([*TASKS[:2], TASKS[0], *TASKS[2:]]),
    "one cell a line": delimited([[line] for line in CLEAN.splitlines()], ";"),
    "decimal commas": delimited(with_cells(lambda cell: cell.replace(".", ",")), ";"),
    "quoted decimal commas": delimited(with_cells(lambda cell: cell.replace(".", ","))),
    "shortest numbers": delimited(with_cells(lambda cell: f"{float(cell):.10g}")),
    "units": delimited([TASKS[0], *map(with_units, TASKS[1:])], "\t"),
    "full-width digits": delimited(with_cells(lambda cell: cell.translate(FULL_WIDTH))),
    "full-width brackets": CLEAN.replace("(%)", "\uff08%\uff09"),
    "moved columns": delimited([[*row[1:], row[0]] for row in TASKS]),
}


def test_a_clean_file(top):
    first, second, third = top(CLEAN)["rows"]
    metrics = first.pop("metrics")
    assert first == {
        "name": "forward",
        "domain": None,
        "count": 10,
        "total_s": 4.25,
        "self_s": None,
        "cpu_s": 8.5,
    }
    assert metrics == {
        "memory_bound_pct": 31.5,
        "llc_misses": 4e6,
        "llc_miss_gb_per_s": pytest.approx(4e6 * 64 / 4.25 / 1e9),
        "Odd, GB": 0.125,
    }
    assert (second["name"], second["metrics"]["memory_bound_pct"]) == ("aten::mm<a, b>", None)
    assert (third["name"], third["metrics"]["llc_misses"]) == ("größe", 0)


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_is_found_in_a_run_and_gives_the_same_rows(top, save, form):
    answer = top(save(FORMS[form]).parent)
    assert answer["rows"] == top(CLEAN)["rows"]
    assert answer["notices"].keys() - {"unended-line"} == {"inclusive-metrics"}


def test_a_row_of_sums_is_left_out_but_not_a_function_of_that_name(top):
    report = "Function,CPU Time\nf,1.5\ng,2.0\nTotal,{}\n"
    answer = top(report.format(3.5))
    assert [row["name"] for row in answer["rows"]] == ["g", "f"]
    assert "total-row" in answer["notices"]
    assert len(top(report.format(0.5))["rows"]) == 3


def test_a_row_of_units_is_no_task(top):
    answer = top("Task Type,CPU Time\n,seconds\nf,1.5\n")
    assert [row["name"] for row in answer["rows"]] == ["f"]
    assert "line 2" in answer["notices"]["skipped-lines"]


def test_a_call_tree_that_a_spreadsheet_split_at_its_commas(top):
    tree = 'Function Stack,CPU Time:Self\nTotal,0\n "f<a, b>",2.5\n'
    assert top(delimited(csv.reader(tree.splitlines())))["rows"] == top(tree)["rows"]


def test_a_summary_whose_levels_became_decimals_or_were_lost(top):
    answer = top("Hierarchy Level,Metric Name,Metric Value\n0.0,Elapsed Time,4.5\n,CPU Time,2.5\n")
    assert answer["summary"] == {"elapsed_s": 4.5}
    assert "line 3" in answer["notices"]["skipped-lines"]


def test_a_summary_without_figures_or_without_their_names_says_so(top):
    answer = top("Hierarchy Level,Metric Name,Metric Value\n0,,4.5\n")
    assert answer["summary"] == {"elapsed_s": None}
    assert {"empty-report", "skipped-lines"} <= answer["notices"].keys()


def test_a_call_tree_keeps_its_depths_when_its_column_is_moved(save):
    path = save("CPU Time:Self,Function Stack\n0,Total\n1.5, f\n2.0,  g\n")
    nodes = report_tree(open_selection(path).run.reports)
    assert [(node.name, node.parent, node.total_s) for node in nodes] == [
        ("Total", -1, 3.5),
        ("f", 0, 3.5),
        ("g", 1, 2),
    ]


def test_rounded_counts_and_vtune_warnings_are_passed_on(top):
    answer = top("vtune: Warning: the data limit was reached.\nFunction,Clockticks\nf,6.67E+12\n")
    assert answer["rows"][0]["metrics"]["cycles"] == 6.67e12
    assert answer["notices"].keys() == {"rounded-counts", "vtune-message"}


@pytest.mark.parametrize("others", [0, 1, 300])
@pytest.mark.parametrize("name", ["→ next", "é", "µs", "×2", "前処理", "Ω", "a–b", "🙂"])  # noqa: RUF001
def test_valid_utf_8_is_utf_8_whatever_the_other_rows(top, name, others):
    report = f"Task Type,CPU Time\n{name},1.5\n" + "aten::mm,0.5\n" * others
    assert top(report)["rows"][0]["name"] == name


def test_letter_case_of_headings(top):
    [row] = top("TASK TYPE,cpu time,Memory bound(%)\nf,1.5,20\n")["rows"]
    assert (row["cpu_s"], row["metrics"]) == (1.5, {"memory_bound_pct": 20})


@pytest.mark.parametrize(
    "form",
    [
        SUMMARY.encode("utf-16"),
        "training...\n" * 20_000 + PROGRESS + SUMMARY,
        SUMMARY.replace(",", " ").replace(".", ","),
        SUMMARY.translate({code: wide for code, wide in FULL_WIDTH.items() if chr(code) not in "123"}),
        "\x1b[32m1/9\x1b[0m\b\b\b\n" * 50 + SUMMARY,
    ],
    ids=["utf-16", "after a long log", "decimal commas", "full-width digits", "after progress bars"],
)
def test_a_saved_summary(top, save, form):
    assert top(save(form).parent)["summary"] == top(SUMMARY)["summary"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Task Type;CPU Time\nf;1,500\n", "“1,500” on line 2 is ambiguous"),
        ("Task Type;CPU Time\nf;1,5\ng;2.25\n", "mix two conventions"),
        ("Task Type,CPU Time,Task Count\nf,1,5,10\n", "line 2 has 4 cells under 3 headings"),
        (SUMMARY + SUMMARY.replace("10.000s", "11.000s"), "several results"),
        ("CPU Time,Clockticks\n1.5,300\n", "no column names the rows"),
        ("Metric Name,Hierarchy Level,Metric Value\nElapsed Time,0,4.5\n", "columns were moved"),
        ("<html><body>Elapsed Time</body></html>\n", "-format csv"),
        (b"PK\x03\x04\x00\x00\x01\x02" * 40, "save the sheet as CSV"),
        ("epoch,loss\n1,0.5\n", "not a profile of a known kind"),
    ],
    ids=[
        "comma",
        "mixed",
        "unquoted",
        "two summaries",
        "no names",
        "moved summary",
        "html",
        "workbook",
        "other table",
    ],
)
def test_an_unusable_file_names_the_cause(refusal, content, cause):
    assert cause in refusal(content)
