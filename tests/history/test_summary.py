"""On synthetic traces, whose right values are known, and on fixed recordings."""

import csv
import io
import json
import pickle
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from rich.cells import cell_len
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tb_itt_plugin
from tb_itt_plugin.analysis.summary.rankings import Cost
from tb_itt_plugin.export.text.summary_report import _cost_name
from tb_itt_plugin.model.text.quantities import counted
from tests.traces.commands import tb_itt
from tests.traces.synthetic import annotation, op, trace_text

ROOT = Path(__file__).parents[2]
KEYS = [
    *("elapsed_s", "steps", "step_s", "step_p99_s", "samples_per_s", "recording_cost_pct"),
    *("peak_rss_bytes", "rss_growth_bytes_per_step", "parts_s", "advice", "notices"),
]
HOSTILE = "<script>x</script>|\x1b[2J" + "名" * 60


def write_steps(path, name="aten::mm"):
    """20 steps of 800 µs, each followed by a gap of 200."""
    events = [
        event
        for start in range(0, 20_000, 1000)
        for event in (annotation("train_step", start, 800), op(name, start + 100, 400))
    ]
    path.write_text(trace_text(events))
    return path


def summary_of(selection):
    done = tb_itt("summary", selection, "--format", "json")
    assert done.status == 0, done.err
    return json.loads(done.out)


def test_a_step_has_its_gap_and_what_a_trace_lacks_is_null(tmp_path):
    summary = summary_of(trace := write_steps(tmp_path / "trace.json"))
    assert list(summary) == KEYS
    assert summary == tb_itt_plugin.load(trace).summary()
    assert (summary["steps"], summary["step_s"]) == (20, pytest.approx(0.001))
    assert summary["parts_s"]["between_steps"] == pytest.approx(19 * 0.0002)
    assert [summary[key] for key in KEYS[4:8]] == [None] * 4
    assert re.search(r"aten::mm +100%", tb_itt("summary", trace).out)


@pytest.mark.parametrize("name", ["slowed", "late-rank"])
def test_it_fits_one_screen_and_its_parts_add_up(fixed_recording, name):
    summary, lines = (
        summary_of(fixed_recording(name)),
        tb_itt("summary", fixed_recording(name)).out.splitlines(),
    )
    assert sum(filter(None, summary["parts_s"].values())) == pytest.approx(summary["elapsed_s"])
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert summary["advice"][0]["text"].partition(".")[0] in " ".join(lines)


def test_advice_is_wrapped_whole_and_its_shares_are_of_one_whole(fixed_recording):
    screen = " ".join(tb_itt("summary", fixed_recording("faulty-slow-kernel")).out.split())
    assert re.search(r"runs where a vector one exists: could save (about|at most) \d+% of a step", screen)
    # Half of this one's iteration is its gap.
    findings = summary_of(ROOT / "tests/released/capture-1")["advice"]
    [advice] = [own for own in findings if own["code"] == "data-loader"]
    assert f"({advice['saving_pct']:.0f}% of a step)" in advice["text"]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("Net.forward", "Net.forward"),
        ("PoswiseFeedForwardNet.forward", "forward"),
        ("f" * 40, "fffff...ffffff"),
    ],
)
def test_a_long_function_keeps_its_file_and_line(name, shown):
    assert _cost_name(Cost(name, 1, "Transformer.py:88"), 34) == f"{shown} (Transformer.py:88)"


def test_one_of_a_thing_is_singular():
    assert [counted(number, "CPU") for number in (0, 1.0, 1.5)] == ["0 CPUs", "1 CPU", "1.5 CPUs"]


def test_one_step_is_not_too_few_and_no_steps_are_explained(tmp_path):
    assert "record more" not in tb_itt("summary", f"{write_steps(tmp_path / 'trace.json')}@step=3").out
    (bare := tmp_path / "bare.json").write_text(trace_text([op("aten::mm", 0, 400)]))
    assert "There are no steps here" in tb_itt("summary", bare).out


@pytest.mark.parametrize("by", ["python", "memory"])
def test_top_gives_only_the_reason_for_what_was_not_recorded(by):
    done = tb_itt("top", ROOT / "tests/released/capture-1", "--by", by)
    assert (done.status, done.out) == (0, "") and "tb-itt" in done.err


def test_a_released_capture_and_a_report_have_summaries(tmp_path):
    assert summary_of(ROOT / "tests/released/capture-1")["peak_rss_bytes"] is None
    (report := tmp_path / "hotspots.csv").write_text("Function,CPU Time,Module\ngemm,2.5,libmkl.so\n")
    assert {summary_of(report)[key] for key in KEYS[:8]} == {None}
    assert re.search(r"gemm +2.50 s", tb_itt("summary", report).out)


def test_names_stay_text_in_every_form(tmp_path):
    trace = write_steps(tmp_path / "<b>&.json", HOSTILE)
    table, markdown = (tb_itt("summary", trace, "--format", form).out for form in ("table", "markdown"))
    assert "\x1b" not in table + markdown
    assert max(map(cell_len, table.splitlines())) <= 80
    assert r"| `<script>x</script>\|\x1b[2J" in markdown
    page = ElementTree.fromstring(tb_itt_plugin.load(trace)._repr_html_())
    assert page.findtext("strong") == "<b>&.json"
    assert page.findall(".//svg/rect")


def test_a_comparison_displays_and_is_still_its_dictionary(fixed_recording):
    runs = fixed_recording("baseline"), fixed_recording("slowed")
    answer = tb_itt_plugin.compare(*runs)
    assert (
        answer
        == pickle.loads(pickle.dumps(answer))
        == json.loads(tb_itt("diff", *runs, "--format", "json").out)
    )
    page = ElementTree.fromstring(answer._repr_html_())
    assert "waiting for data" in "".join(page.findall("table")[-1].itertext())
    assert page.findall(".//svg/rect")


def test_the_documented_lines_give_a_summary_writer_flat_numbers(fixed_recording, tmp_path, monkeypatch):
    from torch.utils.tensorboard import SummaryWriter

    (tmp_path / "runs").mkdir(), monkeypatch.chdir(tmp_path)
    for name in ("baseline", "slowed"):
        (tmp_path / "runs" / name).symlink_to(fixed_recording(name))
    code = re.search(
        r"```python\n(import pandas.*?)```", (ROOT / "docs/daily-loop.md").read_text(), re.DOTALL
    )[1]
    with SummaryWriter("board") as writer:
        exec(re.sub(r"(?m)^(mlflow|wandb).*", "", code), {"writer": writer})
    board = EventAccumulator("board").Reload()
    assert {"itt/step_s", "itt/parts_s/forward", "itt/delta_pct"} <= set(board.Tags()["scalars"])
    assert board.Scalars("itt/step_s")[0].value == pytest.approx(summary_of("runs/slowed")["step_s"])


def test_tops_csv_ends_with_the_statistics_of_calls(tmp_path):
    done = tb_itt("top", write_steps(tmp_path / "trace.json"), "--by", "op", "--format", "csv")
    headings, row = csv.reader(io.StringIO(done.out))
    assert headings[:6] == ["name", "domain", "count", "total_s", "self_s", "cpu_s"]
    assert headings[-4:] == ["mean_s", "p50_s", "p95_s", "max_s"]
    assert list(map(float, row[-4:])) == pytest.approx([0.0004] * 4, rel=0.05)
