"""Synthetic traces without `ProfilerStep`, as torch writes them when it has no schedule."""

import pytest

from tb_itt_plugin import load
from tests.traces.commands import Top
from tests.traces.synthetic import annotation, op

LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def loop(start, batches, trains=True):
    """Each batch is waited for 30 µs and takes 70. A loader draws a seed first, and is asked once too often."""
    events = [op("aten::random_", start, 1)]
    for at in range(start + 10, start + 10 + 100 * batches, 100):
        events += [annotation(LOADER, at, 30), op("aten::stack", at + 20, 5)]
        events += [op("aten::linear", at + 35, 20), op("aten::relu", at + 56, 4)]
        events += [op("autograd::engine::evaluate_function: ReluBackward0", at + 60, 30)] * trains
    return [*events, annotation(LOADER, start + 10 + 100 * batches, 2)]


def steps_of(path):
    steps = load(path).steps()
    return [(row.phase, round(row.total_s * 1e6), round(row.wait_s * 1e6)) for row in steps.itertuples()]


def test_each_batch_is_a_step_with_its_wait(write):
    path = write([*loop(0, 3), *loop(1000, 2, trains=False), *loop(2000, 1)])
    assert steps_of(path) == [*[("train", 100, 30)] * 3, *[("test", 100, 30)] * 2, ("train", 100, 30)]
    assert "steps-inferred" in Top(path).notices


def test_the_loaders_time_is_among_the_scopes(write):
    loader = Top(write(loop(0, 3)), "scope")[LOADER]
    assert (loader["count"], loader["total_s"]) == (4, 92e-6)


def test_a_loop_that_was_left_early_ends_with_its_last_op(write):
    assert steps_of(write(loop(0, 2)[:-1])) == [("train", 100, 30), ("train", 90, 30)]


def test_two_loaders_that_feed_one_step_are_one_wait(write):
    events = loop(0, 2) + [annotation(LOADER, at, 4) for at in (40, 140)]
    assert steps_of(write(events)) == [("train", 100, 34)] * 2


def test_a_users_range_across_an_inferred_step_keeps_its_self_time(write):
    top = Top(write([*loop(0, 2), annotation("fetch", 8, 34), annotation("fetch", 108, 34)]), "scope")
    assert top["fetch"]["self_s"] == pytest.approx(8e-6)


def test_nothing_is_inferred_where_steps_are_marked(write):
    path = write([*loop(0, 2), annotation("train_step", 42, 60), annotation("train_step", 142, 60)])
    assert steps_of(path) == [("train", 90, 30)] * 2
    assert "steps-inferred" not in Top(path).notices
