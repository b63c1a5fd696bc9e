"""Synthetic traces in the shape that torch writes for a GPU."""

import pytest

from tb_itt_plugin import load
from tb_itt_plugin.importers.chrome.decoding import stream
from tests.sharing.reports import decoded
from tests.traces.commands import Top, tb_itt
from tests.traces.synthetic import GPU_STEP, annotation, complete, kernel, launch, op


@pytest.fixture(params=["scanner", "decoder"])
def trace(request, write, monkeypatch):
    if request.param == "decoder":
        monkeypatch.setattr(stream, "scan_batch", lambda *_: None)
    return write(GPU_STEP)


def test_a_devices_copy_of_an_annotation_is_no_op(trace):
    assert "forward" not in Top(trace, "op").counts
    scopes = {row["domain"]: (row["total_s"], row["self_s"]) for row in Top(trace, "scope").rows}
    assert scopes == {"PyTorch": (90e-6, 35e-6), "gpu_user_annotation": (900e-6, None)}


def test_kernels_that_overlap_keep_their_whole_time_and_sort_by_it(trace):
    top = Top(trace, "op")
    assert [(row["name"], row["self_s"]) for row in top.rows[:3]] == [
        ("softmax_kernel", 500e-6),
        ("gemm_kernel", 350e-6),
        ("Memcpy DtoD", 60e-6),
    ]
    assert "ranges-do-not-nest" not in top.notices
    assert len(load(trace).slices()) == len(GPU_STEP)


def test_a_kernel_names_the_ops_that_launched_it_and_they_have_its_time(trace):
    top = Top(trace, "op")
    assert [
        top[name]["metrics"]["launched_by"] for name in ("gemm_kernel", "softmax_kernel", "Memcpy DtoD")
    ] == [
        "aten::addmm, aten::mm",
        "aten::_softmax",
        "forward",
    ]
    device_s = {row["name"]: row["metrics"]["device_s"] for row in top.rows if row["metrics"]["device_s"]}
    assert device_s == {"aten::_softmax": 500e-6, "aten::addmm": 300e-6, "aten::mm": 50e-6}
    assert top["aten::addmm"]["total_s"] == 10e-6


def test_a_kernel_whose_launch_was_not_traced_belongs_to_no_op_and_is_told(write):
    top = Top(write([*GPU_STEP, kernel("earlier_kernel", 5, 20, 99)]), "op")
    assert top["earlier_kernel"]["metrics"]["launched_by"] is None
    assert ": 1." in top.notices["trace-unlinked-kernels"]


def test_every_kernel_of_a_graph_belongs_to_the_one_launch(write):
    events = [
        op("replay", 0, 10, pid=500, tid=500),
        launch(2, 7),
        kernel("first", 20, 5, 7),
        kernel("second", 30, 6, 7),
    ]
    assert Top(write(events), "op")["replay"]["metrics"]["device_s"] == 11e-6


@pytest.mark.parametrize("correlation", [7.0, "7"])
def test_a_correlation_that_another_program_wrote_again(write, correlation):
    events = [
        op("aten::mm", 0, 10, pid=500, tid=500),
        launch(2, correlation),
        kernel("gemm", 20, 5, correlation),
    ]
    assert Top(write(events), "op")["gemm"]["metrics"]["launched_by"] == "aten::mm"


def test_an_export_withholds_a_private_name_from_the_kernels_it_launched(write, tmp_path):
    events = [
        annotation("load /home/someone/data", 0, 10, pid=500, tid=500),
        launch(2, 7),
        kernel("copy", 20, 5, 7),
    ]
    assert tb_itt("export", write(events), "-o", tmp_path / "shared.html").status == 0
    exported = decoded(tmp_path / "shared.html")
    assert "launched_by" in exported and "someone" not in exported


def test_a_correlation_is_not_taken_for_autograds_number(write):
    def module(name, ts):
        return complete(f"nn.Module: {name}", ts, 15, cat="python_function", pid=500, tid=500)

    host = {"pid": 500, "tid": 500}
    events = [
        *(module("Linear_0", 0), op("aten::mm", 1, 5, args={"Sequence number": 7}, **host)),
        *(module("ReLU_0", 20), launch(22, 7), kernel("relu_kernel", 30, 5, 7)),
        op(
            "autograd::engine::evaluate_function: MmBackward0",
            50,
            9,
            args={"Sequence number": 7, "Fwd thread id": 1},
            **host,
        ),
    ]
    assert Top(write(events), "module")["Linear_0"]["metrics"]["backward_s"] == 9e-6
