"""A selection of one step, on synthetic recordings."""

import pytest

from tb_itt_plugin.analysis.compare import compare
from tb_itt_plugin.analysis.tables.table import table
from tb_itt_plugin.api.queries import QUERIES
from tb_itt_plugin.api.request import Request
from tb_itt_plugin.ingest.chunks import chunker, rollups
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.runs.selection import Selection
from tests.core.synthetic import frames, recording, training


def totals_ns(selection, by):
    return {row.name: (row.count, round(row.total_s * 1e9)) for row in table(selection, by).rows if row.count}


def test_a_step_lists_its_own_calls_even_where_they_were_thinned(folder_of, monkeypatch):
    monkeypatch.setattr(rollups, "_ALL_STEPS_ROWS", -1)
    monkeypatch.setattr(chunker, "CHUNK_EDGES", 1000)
    run = folder_of(recording([*training([0, 1], steps=30), ("aten::rare", 37_910, 37_990)])).run()
    assert not Selection(run).steps("has_calls")["has_calls"][37]

    selection = Selection(run, step=37)

    assert selection.phase == "train"
    assert totals_ns(selection, "op")["aten::rare"] == (1, 80)
    assert totals_ns(selection, "op")["aten::conv2d"] == (1, 100)
    assert totals_ns(selection, "module") == {"net": (1, 300), "net.conv": (1, 200)}
    assert "aten::rare" not in totals_ns(Selection(run, step=36), "op")
    assert list(frames(run, step=37).steps().step) == [37]
    assert len(frames(run, step=37).slices()) == 8


def test_a_step_leaves_out_the_steps_inside_it(folder_of):
    tasks = [("train_step", 0, 100), ("aten::own", 5, 10), ("test_step", 20, 50), ("aten::inner", 25, 30)]
    run = folder_of(recording(tasks)).run()

    assert list(totals_ns(Selection(run, step=0), "op")) == ["aten::own"]
    assert list(totals_ns(Selection(run, phase="test", step=0), "op")) == ["aten::inner"]


@pytest.mark.parametrize(("keys", "text"), [({"step": 6}, "0 to 5"), ({"step": 1, "epoch": 1}, "3 to 5")])
def test_a_missing_step_is_refused_with_those_that_exist(folder_of, keys, text):
    with pytest.raises(InputError, match=text):
        Selection(folder_of(recording(training([0, 1]))).run(), **keys)


def test_every_query_about_a_selection_takes_a_step(folder_of):
    folder = folder_of(recording(training([0, 1])))
    keys = {"run": "a", "step": "4", "base_run": "a", "by": "op", "text": "conv"}
    names = "overview table tree advice ranks trends functions hardware hardware_trend tracks compare compare_flame"

    answers = {name: QUERIES[name](Request(keys, lambda _: folder)) for name in names.split()}

    assert answers["table"].steps == answers["overview"].phases[0].steps == 1


def test_a_slow_step_is_compared_with_the_rest_even_if_it_compiled(folder_of):
    tasks = [*training([0], steps=30), ("torch.compile", 20_910, 20_990), ("train_step", 30_000, 39_000)]
    tasks += [(name, 30_000 + start, 30_000 + end) for name, start, end in training([0], steps=1)[3:]]
    run = folder_of(recording([*tasks, ("aten::rare", 31_000, 39_000)])).run()

    found = compare(Selection(run), Selection(run, step=30))

    assert "step 30" in found.after_name and found.verdict == "slower"
    assert found.causes[0].name == "aten::rare"
    assert compare(Selection(run), Selection(run, step=20)).causes[0].category == "compile"


def test_what_a_table_lacks_or_holds_besides_the_steps_is_said(folder_of):
    tasks = [("aten::mm", 0, 500), ("train_step", 600, 700), ("aten::mm", 610, 690), ("train_step", 700, 800)]
    run = folder_of(recording([*tasks, ("torch.compile", 710, 790)])).run()

    whole, bare = table(Selection(run), "op"), table(Selection(run, step=1), "op")

    assert whole.rows[0].metrics["outside_steps_s"] == pytest.approx(500e-9)
    assert [notice.code for notice in whole.notices] == ["outside-steps"]
    assert totals_ns(Selection(run, phase="train"), "op") == {"aten::mm": (1, 80)}
    assert [notice.code for notice in bare.notices] == ["compiling-step", "step-without-ops"]
    assert [row.domain for row in table(Selection(run), "step").rows] == [None, "compiled"]
