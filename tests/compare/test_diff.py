import json

import pytest

import tb_itt_plugin
from tb_itt_plugin.analysis.steps.trends import trends
from tb_itt_plugin.runs.paths import open_selection
from tests.compare.synthetic import training_trace
from tests.reports.synthetic import MEMORY
from tests.traces.commands import tb_itt


@pytest.fixture
def baseline(tmp_path):
    return training_trace(tmp_path / "baseline.json")


@pytest.fixture
def slowed(tmp_path):
    return training_trace(
        tmp_path / "slowed.json",
        seed=1,
        steps=20,
        wait_us=lambda epoch: 8100 if epoch >= 2 else 100,
        extra_us=lambda epoch: {"aten::add": 2000},
    )


def blamed(answer):
    return [cause for cause in answer["causes"] if cause["name"] or cause["module"]]


def test_causes_come_largest_first_with_their_epochs_and_add_up(baseline, slowed):
    answer = tb_itt_plugin.compare(baseline, slowed)

    assert answer["verdict"] == "slower"
    assert [(cause["name"], cause["first_epoch"]) for cause in blamed(answer)] == [
        ("waiting for data", 2),
        ("aten::add", 0),
    ]
    assert [cause["step_delta_s"] for cause in blamed(answer)] == pytest.approx([0.004, 0.002], rel=0.06)
    assert sum(cause["step_delta_s"] for cause in answer["causes"]) == pytest.approx(answer["step_delta_s"])
    assert answer["interval_s"][0] < answer["step_delta_s"] < answer["interval_s"][1]
    assert answer == json.loads(tb_itt("diff", baseline, slowed, "--format", "json").out)
    assert tb_itt_plugin.compare(slowed, baseline)["verdict"] == "faster"


def test_epochs_of_one_run_compare(slowed):
    [cause] = blamed(tb_itt_plugin.compare(f"{slowed}@epoch=1", f"{slowed}@epoch=3"))
    assert (cause["name"], cause["step_delta_s"]) == ("waiting for data", pytest.approx(0.008, rel=0.03))


@pytest.mark.parametrize(("speed", "verdict"), [(1, "unchanged"), (1.3, "inconclusive")])
def test_with_too_few_ops_to_measure_the_machine_by_an_even_slowdown_blames_nothing(
    baseline, tmp_path, speed, verdict
):
    again = training_trace(tmp_path / "again.json", seed=2, speed=speed)
    done = tb_itt("diff", baseline, again, "--fail-above", "10%", "--format", "json")

    assert (done.status, json.loads(done.out)["verdict"]) == (0, verdict)
    assert blamed(json.loads(done.out)) == []


@pytest.mark.parametrize(("limit", "status"), [("10%", 1), ("200%", 0)])
def test_the_gate(baseline, slowed, limit, status):
    assert tb_itt("diff", baseline, slowed, "--fail-above", limit).status == status
    assert tb_itt("diff", slowed, baseline, "--fail-above", limit).status == 0


def test_an_ambiguous_limit_is_refused(baseline):
    with pytest.raises(SystemExit, match="2"):
        tb_itt("diff", baseline, baseline, "--fail-above", "0.1")


def test_names_stay_text_in_markdown_and_the_terminal(baseline, tmp_path):
    from markdown_it import MarkdownIt

    name = "aten::a`|b\n<img src=x>\x1b[31m"
    slowed = training_trace(tmp_path / "slowed.json", extra_us=lambda epoch: {name: 5000})
    html = MarkdownIt().enable("table").render(tb_itt("diff", baseline, slowed, "--format", "markdown").out)

    assert "<img" not in html and "a`|b" in html and "&lt;img src=x&gt;" in html
    assert "\x1b" not in html + tb_itt("diff", baseline, slowed).out


def test_reports_compare_by_totals_and_say_that_noise_is_unknown(tmp_path):
    (tmp_path / "a.csv").write_text(MEMORY)
    (tmp_path / "b.csv").write_text(MEMORY.replace("2.000000,400", "5.000000,400"))
    answer = tb_itt_plugin.compare(tmp_path / "a.csv", tmp_path / "b.csv")

    assert answer["causes"][0]["name"] == "aten::add"
    assert answer["step_delta_s"] is answer["interval_s"] is None
    assert any("noise" in notice["text"].lower() for notice in answer["notices"])


def test_trends_mark_the_epoch_of_a_change_and_nothing_else(slowed):
    [train] = trends(open_selection(slowed))
    changed = {series.name: series for series in train.series if series.changes}

    assert train.epochs == [0, 1, 2, 3]
    assert {series.kind for series in changed.values()} == {"step"}
    assert {change.epoch for series in changed.values() for change in series.changes} == {2}
    [add] = [series for series in train.series if series.name == "aten::add"]
    assert list(add.median) == pytest.approx([0.0035] * 4, rel=0.03)


def test_the_slowed_sample_trace_is_explained(samples):
    first, second = blamed(tb_itt_plugin.compare(samples / "kineto/healthy", samples / "kineto/slowed"))[:2]

    assert (first["name"], first["first_epoch"]) == ("waiting for data", 2)
    assert (second["name"], second["first_epoch"]) == ("aten::copy_", 1)
    assert "Block_1" in second["module"]


@pytest.mark.parametrize("order", [1, -1])
def test_the_identical_sample_traces_blame_nothing(samples, order):
    pair = [samples / "kineto/per-epoch-healthy", samples / "kineto/per-epoch-healthy-again"][::order]

    assert blamed(tb_itt_plugin.compare(*pair)) == []
    assert tb_itt("diff", *pair, "--fail-above", "10%").status == 0
