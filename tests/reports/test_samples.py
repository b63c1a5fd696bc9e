"""Real reports by other people, against the readings that come with them."""

import json
import shutil

import pytest

import tb_itt_plugin

TABLES = """
callstacks_text.txt computing-task_gpu-offload_dupcols_comma.csv function_amplxe2015_comma.csv
function_amplxe2015_progress-glued_text.txt function_amplxe2015_text.txt
function_hotspots_utilization_text.txt function_hw-events_l1miss_comma.csv
function_pytorch_hotspots_longnames_comma.csv gui-export_assembly_tma_quoted.csv
gui-paste_pytorch_uarch_units_tab.csv module_pytorch_memory-access_comma.csv
package_hw-events_uncore_comma.csv source-line_text.txt task_levelzero_gpu-offload_dupcols_comma.csv
task_pytorch_onednn_memory-access_comma.csv task_pytorch_onednn_uarch_comma_EXCERPT.csv
thread_threading_emptycells_comma.csv timeline_dram-bandwidth_comma.csv top-down_tab.txt top-down_text.txt
top-down_windows_indent-before-quote_comma.csv
"""
SUMMARIES = """
summary_amplxe2015_events_text.txt summary_gpu-offload_hosttasks_EXCERPT.txt
summary_hpc-performance_hybrid_vectorization_EXCERPT.txt summary_memory-access_hybrid_toptasks_EXCERPT.txt
summary_memory-access_issues_text.txt summary_npu_toptasks_windows_EXCERPT.txt
summary_pytorch_memory-access_toptasks_comma.csv summary_pytorch_training_toptasks_progress_text.txt
summary_pytorch_uarch_comma.csv summary_threading_text.txt
"""
ERRORS = {
    "vtune-reports/gprof-cc_text.txt": "-report top-down",
    "vtune-reports/stderr_progress_only_not-a-report.txt": "progress messages but no report",
    "vtune-awkward/08_empty_output.csv": "`-report-output`; redirect",
    "vtune-awkward/10_error_instead_of_report.txt": "Cannot open the result directory",
}
# Any other heading is its own key.
KEYS = {
    "CPU Time": "cpu_s",
    "CPU Time:Self": "cpu_s",
    "Elapsed Time": "elapsed_s",
    "Task Time": "total_s",
    "Task Count": "count",
    "Computing Task:Total Time": "total_s",
    "Clockticks": "cycles",
    "CPU_CLK_UNHALTED.THREAD": "cycles",
    "Hardware Event Count:CPU_CLK_UNHALTED.THREAD": "cycles",
    "Hardware Event Count:INST_RETIRED.ANY": "instructions",
    "Instructions Retired": "instructions",
    "Bad Speculation": "bad_speculation_pct",
    "DRAM Bound": "dram_bound_pct",
    "Memory Bound:L3 Bound(%)": "l3_bound_pct",
    "Average CPU Frequency": "frequency_ghz",
    "Average Latency (cycles)": "load_latency_cycles",
    "Stores": "stores",
    "Vectorization": "vectorization_pct",
}


@pytest.fixture(scope="module")
def expected(samples):
    return json.loads((samples / "vtune-reports" / "EXPECTED.json").read_text())


def readings(answer, spot):
    """A caller in a stack has its time under the heading itself."""
    keys = KEYS.get(spot["column"]), spot["column"]
    rows = [row | row["metrics"] for row in answer["rows"] if row["name"] == spot["row"]]
    return [row.get(key) for row in rows for key in keys]


def test_every_sample_is_covered(expected):
    refused = [name.partition("/")[2] for name in ERRORS if name.startswith("vtune-reports")]
    assert expected.keys() - {"_about"} == {*TABLES.split(), *SUMMARIES.split(), *refused}


@pytest.mark.parametrize("name", TABLES.split())
def test_a_table_gives_every_row_under_any_file_name(samples, expected, top, save, name):
    path = save((samples / "vtune-reports" / name).read_bytes())
    answer = top(path.parent)
    assert len(answer["rows"]) == expected[name]["data_rows"]
    assert not {"skipped-lines", "short-rows", "unreadable-cells"} & answer["notices"].keys()
    for spot in expected[name]["spots"]:
        is_fraction = name.startswith("gui-export") and spot["column"] == "Bad Speculation"
        assert pytest.approx(spot["value"] * (100 if is_fraction else 1), rel=1e-12) in readings(answer, spot)
    assert list(tb_itt_plugin.load(path).top()["name"]) == [row["name"] for row in answer["rows"]]


@pytest.mark.parametrize("name", SUMMARIES.split())
def test_a_summary_gives_its_figures(samples, expected, top, save, name):
    answer = top(save((samples / "vtune-reports" / name).read_bytes()).parent)
    for spot in expected[name]["spots"]:
        if spot.get("table", "Hardware Event Type") == "Hardware Event Type":
            assert answer["summary"][KEYS.get(spot["row"], spot["row"])] == spot["value"]
        else:
            assert spot["value"] in readings(answer, spot)


@pytest.mark.parametrize("name", ERRORS)
def test_what_is_no_report_says_why(samples, refusal, name):
    assert ERRORS[name] in refusal(samples / name)


@pytest.mark.parametrize(
    ("number", "rows", "notice"),
    [
        ("01", [("matmul", 1.5)], None),
        ("02", [("matmul", 1.5)], None),
        ("11", [("matmul", 1.5)], None),
        ("03", [("f<a, b>", 0.25)], None),
        ("04", [("f<a, b>", 0.25), ("Total", 0)], None),
        ("05", [("matmul", 2), ("matmul", 0.01)], "repeated-names"),
        ("06", [("[Outside any task]", 3)], "no-itt-tasks"),
    ],
)
def test_awkward_files(samples, top, number, rows, notice):
    answer = top(next((samples / "vtune-awkward").glob(f"{number}_*")))
    assert [(row["name"], row["cpu_s"]) for row in answer["rows"]] == rows
    assert notice in answer["notices"] if notice else not answer["notices"]


def test_numbered_steps_are_not_ops(samples, top):
    path = samples / "vtune-awkward" / "07_per_step_names.csv"
    assert [row["name"] for row in top(path, by="op")["rows"]] == ["aten::mm"]
    assert [row["name"] for row in top(path, by="step")["rows"]] == ["step_0", "step_1"]


def test_merged_intervals(samples, top):
    path = samples / "vtune-awkward" / "09_merged_intervals.tsv"
    slices = tb_itt_plugin.load(path).slices()
    assert list(zip(slices["name"], slices["duration_ns"], strict=True)) == [
        ("kernel_a", 400_000),
        ("kernel_b", 60_000_000),
    ]
    assert "14 of them into “kernel_b”" in top(path)["notices"]["merged-intervals"]


def test_the_resnet_reports_join_and_say_that_they_are_of_two_results(samples, top, tmp_path):
    for path in (samples / "vtune-reports").glob("task_pytorch_*"):
        shutil.copy(path, tmp_path)
    answer = top(tmp_path)
    assert len(answer["rows"]) == 44
    assert all(row["self_s"] is None for row in answer["rows"])
    first = answer["rows"][0]
    assert (first["name"], first["count"], first["total_s"]) == ("inference", 600, 61.713533)
    assert (first["metrics"]["vector_512_pct"], first["metrics"]["llc_misses"]) == (89.3, 66350128)
    assert "600 in one and 1200 in the other" in answer["notices"]["different-results"]
