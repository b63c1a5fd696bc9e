import numpy as np
import pytest

from tb_itt_plugin.analysis.steps.overview import overview
from tb_itt_plugin.analysis.tables.table import table
from tb_itt_plugin.analysis.timeline.time_range import range_table
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.recording import CPU_NS, Samples, StepReadings, Track
from tb_itt_plugin.model.sites import Site
from tb_itt_plugin.model.spans import Span
from tb_itt_plugin.runs.selection import Selection
from tests.core.synthetic import frames, recording, training


def in_ns(parts):
    return {part: None if time_s is None else round(time_s * 1e9) for part, time_s in parts.items()}


def test_a_step_splits_into_parts_that_add_up(folder_of):
    [train] = overview(Selection(folder_of(recording(training([4, 5]))).run())).phases

    assert [epoch.epoch for epoch in train.epochs] == [4, 5]
    assert train.mean_s == pytest.approx(1000e-9)
    assert in_ns(train.parts) == {
        "wait": 100,
        "forward": 300,
        "backward": 400,
        "optimizer": 100,
        "communication": 0,
        "other": 100,
    }


def test_a_range_counts_the_steps_that_it_touches(folder_of):
    tasks = [("train_step", 0, 50), ("aten::mm", 10, 20), ("train_step", 50, 100), ("train_step", 100, 150)]

    found = range_table(folder_of(recording(tasks)).run(), Span(40, 60), None)

    assert (found.steps, found.steps_with_ops) == (2, 1)


def test_what_was_not_recorded_is_null(folder_of):
    [train] = overview(Selection(folder_of(recording([("train_step", 0, 50)])).run())).phases

    assert {part: time_ns for part, time_ns in in_ns(train.parts).items() if time_ns is not None} == {
        "other": 50
    }
    assert train.steps_with_ops == 0


def test_validation_inside_a_step_is_taken_out_of_it(folder_of):
    tasks = [("train_data_wait", 0, 10), ("train_step", 10, 200)]
    tasks += [("val_data_wait", 50, 55), ("val_step", 55, 100), ("val_data_wait", 100, 101)]

    steps = frames(folder_of(recording(tasks)).run()).steps()

    assert list(
        zip(steps.phase, (steps.total_s * 1e9).round(), (steps.wait_s * 1e9).round(), strict=True)
    ) == [
        ("train", 150, 10),
        ("val", 50, 5),
    ]


def test_an_untimed_step_counts_its_ops_but_not_its_time(folder_of):
    tasks = training([0], steps=1, step_ns=9000) + training([1], steps=2, start_ns=9000)
    untimed = StepReadings(1, "untimed", np.array([5000]), np.array([1.0]))
    selection = Selection(folder_of(recording(tasks, step_readings=[untimed])).run())

    [conv] = [row for row in table(selection).rows if row.name == "aten::conv2d"]

    assert (conv.count, conv.max_s) == (3, pytest.approx(100e-9))
    assert overview(selection).phases[0].mean_s == pytest.approx(1000e-9)


def test_a_selection_narrows_tables_and_names_what_there_is(folder_of):
    run = folder_of(recording(training([1], steps=2) + training([2], steps=5, start_ns=2000))).run()

    modules = {row.name: row for row in table(Selection(run, epoch=2), "module").rows}

    assert (modules["net"].count, modules["net"].self_s) == (5, pytest.approx(500e-9))
    assert modules["net.conv"].self_s == pytest.approx(1000e-9)
    with pytest.raises(InputError, match=r"no epoch 3\. Its epochs are 1, 2"):
        Selection(run, epoch=3)


def test_a_workers_samples_go_to_the_op_that_started_the_work(folder_of):
    made = recording(training([0], steps=1), sites=[Site("gemm")])
    samples = Samples(np.array([120, 150, 500]), np.zeros(3, np.int32), {CPU_NS: np.full(3, 40.0)})
    made.tracks.append(Track("w", 1, 2, "worker", "python", samples=samples, works_for="1"))

    cpu_s = {row.name: row.cpu_s for row in table(Selection(folder_of(made).run())).rows}

    assert cpu_s["aten::conv2d"] == cpu_s["net"] == pytest.approx(80e-9)
    assert cpu_s["train_step"] == cpu_s["epoch_0"] == pytest.approx(120e-9)
    assert cpu_s["Optimizer.step#SGD.step"] is None


def with_a_pool(threads, times_ns):
    """The first thread steps, the others call primitives, and one more is only sampled."""
    made = recording(*threads, sites=[Site("gemm")])
    for track in made.tracks[1:]:
        track.works_for = "1"
    samples = Samples(np.array(times_ns), np.zeros(len(times_ns), np.int32), {CPU_NS: np.ones(len(times_ns))})
    made.tracks.append(Track("w", 1, 9, "worker", "python", samples=samples, works_for="1"))
    return made


def test_a_pools_samples_go_to_the_primitives_that_wait_for_it(folder_of):
    threads = [("train_step", 0, 1000)], [("convolution", 100, 400)], [("matmul", 300, 600)]
    made = with_a_pool(threads, [50, 150, 250, 310, 320, 330, 340, 500, 700])

    cpu_s = {row.name: row.cpu_s for row in table(Selection(folder_of(made).run())).rows}

    assert cpu_s == pytest.approx({"train_step": 9e-9, "convolution": 4e-9, "matmul": 3e-9})


def test_a_pools_samples_count_once_where_the_stepping_thread_runs_the_ops(folder_of):
    threads = [("train_step", 0, 1000), ("aten::mm", 100, 400)], [("aten::mm", 110, 390)]

    rows = table(Selection(folder_of(with_a_pool(threads, [150, 250])).run()), "op").rows

    assert [(row.name, row.cpu_s) for row in rows] == [("aten::mm", pytest.approx(2e-9))]
