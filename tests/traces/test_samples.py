"""Real traces, against the answers that come with them."""

import re

import pytest

from tb_itt_plugin import load
from tests.traces.commands import Top, error_of
from tests.traces.synthetic import calls_among, calls_in, events_of


@pytest.fixture
def kineto(samples):
    return samples / "kineto"


@pytest.mark.parametrize("run", ["healthy", "slowed", "per-epoch-healthy", "per-epoch-healthy-again"])
def test_every_op_and_annotation_keeps_its_exact_length(kineto, run):
    events = [event for path in (kineto / run).iterdir() for event in events_of(path)]
    slices = load(kineto / run).slices()
    modules = [event for event in events if event.get("name", "").startswith("nn.Module: ")]
    expected = calls_in(events, "cpu_op", "user_annotation")
    expected += calls_in([{**event, "name": event["name"][11:]} for event in modules], "python_function")
    assert calls_among(slices[slices["domain"] == "PyTorch"]) == expected
    assert len(slices) == calls_in(events, "cpu_op", "user_annotation", "python_function").total()


@pytest.mark.parametrize(
    ("run", "loader_ms", "copies", "copy_ms"),
    [("healthy", [12.5, 7.1, 13.2], 70, [0.7, 0.3, 0.3]), ("slowed", [6.5, 464, 431], 90, [99, 144, 134])],
)
def test_epochs_steps_loader_time_and_copies(kineto, run, loader_ms, copies, copy_ms):
    steps = load(kineto / run).steps()
    assert list(steps["phase"]) == (["train"] * 4 + ["test"]) * 3
    for epoch, waited, copied in zip((1, 2, 3), loader_ms, copy_ms, strict=True):
        top = Top(f"{kineto / run}@epoch={epoch}")
        copy, loader = top["aten::copy_"], top["enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"]
        assert loader["total_s"] * 1e3 == as_printed(waited)
        # The calls that only find a loader exhausted belong to no step.
        assert 0 < loader["total_s"] - steps[steps["epoch"] == epoch]["wait_s"].sum() < 0.0005
        assert (copy["count"], copy["total_s"] * 1e3) == (copies, as_printed(copied))


def as_printed(figure):
    return pytest.approx(figure, abs=0.5 if isinstance(figure, int) else 0.05)


def test_annotations_that_straddle_epochs_all_survive(kineto):
    annotations = calls_in(events_of(kineto / "slowed" / "worker0.pt.trace.json.gz"), "user_annotation")
    top = Top(kineto / "slowed")
    assert sum(top[name]["count"] for name in {name for name, _ in annotations}) == 76
    assert "ranges-do-not-nest" in top.notices
    assert "parallel-threads" not in top.notices


def test_the_slowed_block_leads_the_blocks(kineto):
    blocks = [row["name"] for row in Top(kineto / "slowed", "module").rows if row["name"].startswith("Block")]
    assert blocks[0] == "Block_1"


@pytest.mark.parametrize("run", ["per-epoch-healthy", "per-epoch-healthy-again"])
def test_files_of_one_worker_become_epochs(kineto, run):
    steps = load(kineto / run).steps()
    assert list(steps["epoch"]) == [0] * 5 + [1] * 5 + [2] * 5
    assert "inferred" in Top(kineto / run).notices["epochs-inferred"]


@pytest.mark.parametrize(
    ("defect", "name"),
    [
        ("unescaped-quote", 'load "cifar"'),
        ("unescaped-backslash", r"torch\cuda\x.py"),
        ("invalid-utf8", "MA\ufffdRK"),
    ],
)
def test_invalid_json_opens_whole(kineto, defect, name):
    path = kineto / "awkward" / f"{defect}.pt.trace.json"
    top = Top(path)
    assert top[name]["count"] == 1
    assert sum(top.counts.values()) == len(re.findall(rb'"(cpu_op|user_annotation)"', path.read_bytes()))
    assert "trace-repaired" in top.notices


def test_a_truncated_trace_keeps_every_complete_event(kineto):
    path = kineto / "awkward" / "truncated.pt.trace.json"
    top = Top(path)
    assert sum(top.counts.values()) == len(re.findall(r'"Ev Idx": \d+\s*\}\s*\}', path.read_text()))
    assert "trace-truncated" in top.notices


def test_an_empty_trace_is_an_error(kineto):
    assert "empty.pt.trace.json: The trace file is empty" in error_of(kineto / "awkward/empty.pt.trace.json")
