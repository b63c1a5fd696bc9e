"""`tb-itt run` records an environment that has only torch, and leaves it as it was."""

import subprocess
import sys

import pytest

from tests.frameworks.model import EPOCHS, IMPORT, MARKED_LOOP, MODEL, OPS, PLAIN_LOOP, launch, step_counts
from tests.recorder.programs import environment, run_warm, write_program

OUTSIDE = ["torch-2.5.1", "torch-2.1"]
# With two threads, OpenMP has regions to tell ITT of.
PARALLEL = """
    torch.set_num_threads(2)
    torch.ones(1_000_000).add_(1)
    torch.set_num_threads(1)
"""


def from_outside(folder, python, program):
    return launch(folder, program, command=[python, "-s", "program.py"], PYTHONPATH="")


@pytest.mark.parametrize("name", ["this one", *OUTSIDE])
def test_one_model_gives_the_same_counts_everywhere(tmp_path, python_of, name):
    python = sys.executable if name == "this one" else python_of(name)
    result = from_outside(tmp_path, python, MODEL + PARALLEL + PLAIN_LOOP)
    alone = subprocess.check_output([python, "program.py"], cwd=tmp_path, env=environment(), text=True)

    assert (result.stdout, result.warnings) == (alone, [])
    assert step_counts(result.run) == {
        (epoch, phase): count for epoch in range(EPOCHS) for phase, count in (("train", 4), ("test", 2))
    }
    assert [result.count(op) for op in OPS] == [12, 8, 12, 16]
    assert result.count("0.0") == 12 and result.steps.has_ops.all()
    assert result.top("module").backward_s["0.0"] > 0
    convolution = result.top("shape").loc["aten::conv2d"]
    assert (convolution.shapes, convolution["count"]) == ("[8, 3, 12, 12], [8, 3, 3, 3], [8]", 12)
    assert convolution.flops == 12 * 2 * 8 * 8 * 10 * 10 * 3 * 3 * 3
    assert name in OUTSIDE or result.top("op").source["aten::conv2d"].endswith("(loss_of)")
    assert result.count("frame") == 0
    depths = result.named("aten::conv2d").depth.to_numpy(), result.named("0.0").depth.to_numpy()
    assert (depths[0] == depths[1] + 1).all() and (result.named("aten::conv2d").duration_ns > 0).all()
    assert result.codes - {"no-sampling"} == {"steps-inferred", *["torch-without-itt"] * (name in OUTSIDE)}
    assert "no-sampling" in result.codes or list(result.run.rglob("sites"))


def test_a_script_may_import_tb_itt_and_gets_no_other_package_of_ours(tmp_path, python_of):
    python = python_of("torch-2.5.1")
    found = """
    import importlib.util
    report([name for name in ("tb_itt_plugin", "ittapi", "pyarrow") if importlib.util.find_spec(name)])
    """
    result = from_outside(tmp_path, python, IMPORT + MODEL + MARKED_LOOP + found)
    assert result.reported == []
    assert [result.count(op) for op in OPS] == [12, 8, 12, 16]
    assert subprocess.run([python, "-c", "import tb_itt"], cwd=tmp_path, capture_output=True).returncode == 1


@pytest.mark.parametrize("name", OUTSIDE)
def test_recording_does_not_change_what_an_older_torch_compiles(tmp_path, python_of, name):
    program = f"""{MODEL}
    from torch._dynamo.utils import counters
    graphs = []
    def backend(graph, inputs):
        graphs.append([str(node.target) for node in graph.graph.nodes if node.op.startswith("call")])
        return graph.forward
    class Broken(nn.Module):
        def forward(self, x):
            print(end="")
            return x.cos()
    model = torch.compile(nn.Sequential(model, Broken()), backend=backend)
    for batch in train_loader:
        learn(batch)
    report([losses, [len(graph) for graph in graphs], sum(counters["graph_break"].values())])
    """
    result = from_outside(tmp_path, python_of(name), program)
    command = [python_of(name), *write_program(tmp_path, program)[1:]]
    assert result.stdout == subprocess.check_output(command, cwd=tmp_path, env=environment(), text=True)
    assert step_counts(result.run) == {(0, "train"): 4} and not result.warnings


def test_python_3_10_is_not_traced_since_that_would_undo_writes_to_closures(tmp_path, python_of):
    program = """
        import torch
        for batch in torch.utils.data.DataLoader(torch.ones(2, 2)):
            torch.nn.Linear(2, 2)(batch)
            assert sys.gettrace() is None
    """
    assert (
        from_outside(tmp_path, python_of("torch-2.5.1"), program).top("shape").shapes["aten::t"] == "[2, 2]"
    )


def test_a_torch_that_is_too_old_is_named_and_left_alone(tmp_path):
    program = """
        import torch, tb_itt
        torch.__version__ = "2.0.1"
        call = torch.nn.Module.__call__
        with tb_itt.profile("run") as prof, prof.step():
            report([torch.nn.Module.__call__ is call, torch.autograd._profiler_enabled()])
    """
    result = run_warm(tmp_path, program, late=True)
    assert result.reported == [True, False] and list(result.steps.has_ops) == [False]
    assert "torch 2.0.1 is older than 2.1" in result.warnings[0]


def test_a_torch_without_the_legacy_profilers_module_is_recorded(tmp_path):
    """It is imported only by the builds that have RPC."""
    absent = '\n    del torch.autograd.profiler_legacy, sys.modules["torch.autograd.profiler_legacy"]'
    result = run_warm(tmp_path, MODEL + absent + IMPORT + MARKED_LOOP, late=True)
    assert [result.count(op) for op in OPS] == [12, 8, 12, 16]
