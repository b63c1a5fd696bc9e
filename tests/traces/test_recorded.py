"""Real traces of our own, by `record.py`. They have the forms of the third-party samples, and are in every checkout."""

import re

import pytest

from tb_itt_plugin import compare, load
from tests.traces.commands import Top, error_of
from tests.traces.synthetic import calls_among, calls_in, events_of


@pytest.fixture
def kineto(fixed_recording):
    return fixed_recording("kineto")


def blamed(before, after):
    return [cause for cause in compare(before, after)["causes"] if cause["name"] or cause["module"]]


@pytest.mark.parametrize("run", ["healthy", "slowed", "per-epoch"])
def test_every_op_and_annotation_keeps_its_exact_length(kineto, run):
    events = [event for path in (kineto / run).iterdir() for event in events_of(path)]
    found = calls_among(load(kineto / run).slices())

    assert not calls_in(events, "cpu_op", "user_annotation") - found
    assert found.total() == calls_in(events, "cpu_op", "user_annotation", "python_function").total() > 100


def test_annotations_give_epochs_and_steps_and_the_loader_their_waits(kineto):
    steps = load(kineto / "slowed").steps()

    assert list(steps.epoch) == [epoch for epoch in range(4) for _ in range(6)]
    assert list(steps.wait_s >= 0.2) == [False] * 12 + [True] * 12


def test_files_of_one_worker_become_epochs_with_their_modules(kineto):
    top = Top(kineto / "per-epoch", "module")

    assert list(load(kineto / "per-epoch").steps().epoch) == [0, 0, 1, 1]
    assert "epochs-inferred" in top.notices
    assert top.counts == dict.fromkeys(("Sequential_0", "Linear_0", "ReLU_0", "Linear_1"), 4)


def test_the_slowed_trace_is_explained(kineto):
    cause = blamed(kineto / "healthy", kineto / "slowed")[0]

    assert (cause["name"], cause["first_epoch"]) == ("waiting for data", 2)
    assert cause["step_delta_s"] == pytest.approx(0.1, rel=0.15)


@pytest.mark.parametrize("order", [1, -1])
def test_identical_traces_blame_nothing(kineto, order):
    assert blamed(*[kineto / "healthy", kineto / "again"][::order]) == []


@pytest.mark.parametrize(
    ("pasted", "name"),
    [(b'a "b"', 'a "b"'), (rb"data\cache\x.bin", r"data\cache\x.bin"), (b"a\xffb", "a\ufffdb")],
    ids=["quote", "backslash", "invalid utf-8"],
)
def test_a_name_that_makes_the_json_invalid_loses_no_event(kineto, write, pasted, name):
    """Which names torch pastes in unescaped depends on its version, so they are put in here."""
    text = (kineto / "healthy/worker0.pt.trace.json").read_bytes()
    top = Top(write(text.replace(b"aten::relu", pasted)))

    assert top[name]["count"] == 24
    assert sum(top.counts.values()) == len(re.findall(rb'"(cpu_op|user_annotation)"', text))
    assert "trace-repaired" in top.notices


def test_a_truncated_trace_keeps_every_complete_event(kineto, write):
    text = (kineto / "healthy/worker0.pt.trace.json").read_text()
    cut = text[: text.index('"aten::relu"', len(text) // 2)]
    top = Top(write(cut))

    assert sum(top.counts.values()) == len(re.findall(r'"(cpu_op|user_annotation)"', cut)) - 1
    assert "trace-truncated" in top.notices


def test_an_empty_trace_is_an_error(write):
    assert "worker0.pt.trace.json: The trace file is empty" in error_of(write("", "worker0.pt.trace.json"))
