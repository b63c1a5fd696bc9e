"""Each kind of report, and several reports in one run."""

import pytest

import tb_itt_plugin
from tb_itt_plugin import importers
from tests.reports.synthetic import MEMORY, SUMMARY, UARCH, ruled


def column(answer, *fields):
    return [tuple((row | row["metrics"])[field] for field in fields) for row in answer["rows"]]


def test_domains_tell_tasks_apart(top):
    answer = top("Task Domain,Task Type,Task Time\nrun,conv,2.0\ncreate,conv,0.5\n")
    assert column(answer, "domain", "name", "total_s") == [("run", "conv", 2), ("create", "conv", 0.5)]
    assert "repeated-names" not in answer["notices"]


def test_repeated_and_unknown_columns_are_kept(top):
    [row] = top("Task Type,Task Time,New,Task Time,New,Note\nf,1.0,2,3.0,4,wide\n")["rows"]
    assert row["total_s"] == 1
    assert row["metrics"] == {"New": 2, "Task Time [2]": 3, "New [2]": 4, "Note": "wide"}


@pytest.mark.parametrize(
    "heading", ["L1 Bound", "Memory Bound:L1 Bound(%)", "Performance-core (P-core):Memory Bound:L1 Bound(%)"]
)
def test_a_metric_is_known_by_the_end_of_its_path(top, heading):
    report = f"Function,CPU Time,Efficient-core (E-core):L1 Bound(%),{heading}\nf,1.0,3.0,12.5\n"
    assert column(top(report), "l1_bound_pct") == [(12.5,)]


def test_only_unmarked_shares_are_fractions(top):
    assert column(top("Function,Clockticks,Retiring\nf,9,0.25\n"), "retiring_pct") == [(25,)]
    assert column(top("Function,Clockticks,Retiring(%)\nf,9,0.25\n"), "retiring_pct") == [(0.25,)]


def test_events_give_ratios(top):
    events = ["CPU_CLK_UNHALTED.THREAD", "INST_RETIRED.ANY", "MEM_LOAD_RETIRED.L1_MISS_PS"]
    header = ",".join(f"Hardware Event Count:{event}" for event in events)
    answer = top(f"Function,{header}\nf,3000,2000,10\ng,5,0,0\n")
    assert column(answer, "cpi", "l1_misses", "l1_mpki") == [(1.5, 10, 5), (None, 0, None)]


def test_a_call_tree_keeps_inclusive_shares_out_of_cpu_time(top):
    answer = top('Function Stack,CPU Time:Total,CPU Time:Self\nTotal,100.0,0\n "f<a, b>",100.0,2.5\n')
    assert column(answer, "name", "cpu_s", "CPU Time:Total") == [("f<a, b>", 2.5, 100), ("Total", 0, 100)]


def test_callers_in_a_stack_do_not_count_the_time_again(top):
    rows = [
        ["Function", "Function Stack", "CPU Time"],
        ["f", "", "3.000s"],
        ["", "g", "3.000s"],
        ["", "main", "0s"],
    ]
    assert column(top(ruled(rows)), "name", "cpu_s") == [("f", 3), ("g", None), ("main", None)]
    assert column(top(ruled(rows), by="function"), "name", "cpu_s") == [("f", 3)]


def test_a_summary_alone_has_figures_and_no_rows(top, save):
    answer = top(SUMMARY)
    assert answer["rows"] == []
    assert answer["summary"] == {
        "elapsed_s": 10,
        "cpu_s": 15,
        "cores_used": 1.5,
        "memory_bound_pct": 25.5,
        "dram_bound_pct": None,
        "llc_misses": 1.2e6,
        "logical_cpus": 8,
    }
    assert tb_itt_plugin.load(save(SUMMARY)).top().empty


def test_a_summary_in_csv_lists_its_remainder_last(top):
    answer = top(
        "Hierarchy Level,Metric Name,Metric Value\n0,Elapsed Time,4.5\n0,Top Tasks,\n"
        "0,Task Type,Task Time,Task Count\n0,f,1.0,2\n0,[Others],3.0,70\n"
    )
    assert column(answer, "name", "count") == [("f", 2), ("[Others]", 70)]
    assert answer["summary"]["elapsed_s"] == 4.5
    assert "summary-only" in answer["notices"]


def test_intervals_become_slices_whatever_the_order_of_columns(save):
    path = save("endTime\tname\tduplicateCount\tstartTime\n0.75\tf\t0\t0.25\n1.000000002\tf\t0\t1.0\n")
    slices = tb_itt_plugin.load(path).slices()
    assert list(slices["start_ns"]) == [250_000_000, 1_000_000_000]
    assert list(slices["duration_ns"]) == [500_000_000, 2]


def test_totals_are_never_turned_into_slices(save):
    assert tb_itt_plugin.load(save(MEMORY)).slices().empty


def test_reports_of_one_result_join_by_task(top):
    answer = top(MEMORY, UARCH)
    assert column(answer, "name", "total_s", "dram_bound_pct", "cpi") == [
        ("aten::mm", 3, 12, 0.5),
        ("aten::add", 2, 45, 2),
        ("aten::view", 0.001, 100, None),
    ]
    assert "different-results" not in answer["notices"]


def test_namesakes_join_by_their_cost(top):
    answer = top(
        "Task Type,Task Time,Loads\nconv,0.5,1\nconv,9.0,2\n",
        "Task Type,Task Time,Stores\nconv,9.0,20\nconv,0.5,10\n",
    )
    assert column(answer, "total_s", "loads", "stores") == [(9, 2, 20), (0.5, 1, 10)]


def test_source_lines_join_by_their_number(top):
    header = "Source File,Source Line,CPU Time,"
    answer = top(
        f"{header}Loads\na.c,7,1.0,70\na.c,8,1.0,80\n", f"{header}Stores\na.c,8,1.0,8\na.c,7,1.0,7\n"
    )
    assert column(answer, "Source Line", "loads", "stores") == [(7, 70, 7), (8, 80, 8)]


def test_reports_of_two_results_say_so_and_lose_no_figure(top):
    answer = top(MEMORY, UARCH.replace("3.000000,100", "6.000000,200"))
    assert column(answer, "count", "Task Count (report 2)")[0] == (100, 200)
    assert "different-results" in answer["notices"]


def test_an_unreadable_report_leaves_the_others(top):
    answer = top(MEMORY, "vtune: Error: no such result\n")
    assert len(answer["rows"]) == 3
    assert "file1" in answer["notices"]["unreadable-file"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("metrics.csv", b""),
        ("metrics.csv", b"epoch,step,loss,elapsed time\n0,1,0.5,3.2\n"),
        ("timings.csv", b"Task,Total Time\nload,3.0\n"),
        ("train.log", b"Elapsed Time: 12.5s\nloss function: mse\n"),
        ("model.pt", b"PK\x03\x04\x00\x00function\x00\x01" * 99),
        ("config.json", b'{"function": "cpu time",' + b'"a": 1,' * 40_000 + b'"b": 2}'),
    ],
    ids=range(6),
)
def test_unrelated_files_are_passed_over(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert importers.recognise(tmp_path / name) is None
