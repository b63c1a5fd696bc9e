"""Traces that the installed torch writes, against torch's own tables."""

import time
from collections import Counter

import pytest
import torch
from torch import nn, profiler

from tb_itt_plugin import importers, load
from tests.traces.commands import Top
from tests.traces.synthetic import calls_among, calls_in, events_of

CPU = [profiler.ProfilerActivity.CPU]
SLEEP_S = 0.002


class SlowData(torch.utils.data.Dataset):
    def __init__(self, batches):
        self.batches = batches

    def __len__(self):
        return self.batches * 2

    def __getitem__(self, index):
        time.sleep(SLEEP_S)
        return torch.ones(1, 8, 8)


def train(steps, after_step):
    model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.ReLU(), nn.Flatten(), nn.Linear(72, 3))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for batch in torch.utils.data.DataLoader(SlowData(steps), batch_size=2):
        optimizer.zero_grad()
        model(batch).sum().backward()
        optimizer.step()
        after_step()


@pytest.fixture(scope="module")
def detailed(tmp_path_factory):
    path = tmp_path_factory.mktemp("detailed") / "trace.json"
    options = dict.fromkeys(("record_shapes", "profile_memory", "with_stack", "with_modules"), True)
    with profiler.profile(
        activities=CPU, schedule=lambda _: profiler.ProfilerAction.RECORD, **options
    ) as prof:
        train(3, prof.step)
    prof.export_chrome_trace(str(path))
    return path


def test_counts_and_times_agree_with_torch(tmp_path):
    with profiler.profile(activities=CPU) as prof:
        train(3, lambda: None)
    prof.export_chrome_trace(str(tmp_path / "trace.json"))
    top = Top(tmp_path / "trace.json")
    averages = {average.key: average for average in prof.key_averages()}
    for name in ("aten::conv2d", "aten::addmm", "aten::relu", "AddmmBackward0", "Optimizer.step#SGD.step"):
        assert top[name]["count"] == averages[name].count == 3
        assert top[name]["total_s"] * 1e6 == pytest.approx(averages[name].cpu_time_total, abs=0.01)
        assert top[name]["self_s"] * 1e6 == pytest.approx(averages[name].self_cpu_time_total, abs=0.01)


def test_the_python_exporter_gives_the_memory_track_and_no_schedule_is_needed_for_steps(tmp_path):
    with profiler.profile(activities=CPU, profile_memory=True) as prof:
        train(3, lambda: None)
    path = tmp_path / "trace.json"
    prof.export_chrome_trace(str(path), use_python_export=True)
    memory = [event["args"]["Total Allocated"] for event in events_of(path) if event["name"] == "[memory]"]
    [counter] = read(path).counters
    assert Counter(counter.value) == Counter(memory)
    steps = load(path).steps()
    assert list(steps["phase"]) == ["train"] * 3
    assert (steps["wait_s"] >= 2 * SLEEP_S).all()


def test_no_op_is_lost_among_stacks_and_memory_events(detailed):
    expected = calls_in(events_of(detailed), "cpu_op", "user_annotation")
    assert not expected - calls_among(load(detailed).slices())


def test_the_last_profiler_step_is_no_step_and_loader_time_counts(detailed):
    steps = load(detailed).steps()
    assert len(steps) == 3
    assert (steps["wait_s"] >= 2 * SLEEP_S).all()
    assert (steps["total_s"] > steps["wait_s"]).all()
    assert "trace-stub-step" in Top(detailed).notices


def test_shapes(detailed):
    addmm = Top(detailed, "shape")["aten::addmm"]
    assert addmm["count"] == 3
    assert addmm["metrics"]["shapes"] == "[3], [2, 72], [72, 3]"
    assert addmm["metrics"]["dtypes"] == "float, float, float"


def test_modules_get_their_backward_ops(detailed):
    assert Top(detailed, "module").counts == dict.fromkeys(
        ("Sequential_0", "Conv2d_0", "ReLU_0", "Flatten_0", "Linear_0"), 3
    )
    labels = read(detailed).labels
    owners = {label.name: dict(label.facts)["module"] for label in labels if "module" in dict(label.facts)}
    assert owners["ConvolutionBackward0"] == "Conv2d_0"
    assert owners["AddmmBackward0"] == "Linear_0"
    assert "SumBackward0" not in owners


def test_memory_events_become_a_counter_and_bytes_for_each_op(detailed):
    recording = read(detailed)
    memory = [event for event in events_of(detailed) if event.get("name") == "[memory]"]
    [counter] = recording.counters
    assert Counter(counter.value) == Counter(event["args"]["Total Allocated"] for event in memory)
    facts = [dict(label.facts) for label in recording.labels if label.name == "aten::relu"]
    assert {each["allocated_bytes"] for each in facts if "allocated_bytes" in each} == {2 * 72 * 4}


@pytest.mark.parametrize("use_gzip", [False, True])
def test_a_logdir_of_the_tensorboard_handler_opens_unchanged(tmp_path, use_gzip):
    with profiler.profile(
        activities=CPU,
        schedule=profiler.schedule(wait=1, warmup=1, active=2, repeat=2),
        on_trace_ready=profiler.tensorboard_trace_handler(str(tmp_path), use_gzip=use_gzip),
    ) as prof:
        train(9, prof.step)
    before = sorted(tmp_path.rglob("*"))
    assert len(before) == 2
    assert list(load(tmp_path).steps()["epoch"]) == [0, 0, 1, 1]
    assert Top(tmp_path, "op")["aten::conv2d"]["count"] == 4
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "name",
    ['say "hi"', '"', '[{"name": "a"}, {"name": "b"}]', "two\nlines", '{"k": [1]}', "}, {", "]"],
)
def test_any_name_that_torch_pastes_in_survives(tmp_path, name):
    with profiler.profile(activities=CPU) as prof:
        for _ in range(2):
            with profiler.record_function(name):
                torch.ones(1)
    prof.export_chrome_trace(str(tmp_path / "trace.json"))
    top = Top(tmp_path / "trace.json")
    [scope] = [row for row in top.rows if not row["name"].startswith("aten::")]
    # Torch itself drops newlines.
    assert scope["name"].replace("\n", "") == name.replace("\n", "")
    assert scope["count"] == top["aten::ones"]["count"] == 2


def read(path):
    return importers.read(importers.recognise(path), lambda fraction: None)
