"""A seeded part of torch's own databases of ops and modules. `benchmarks.torch_suites` runs them whole."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.frameworks.model import launch, step_counts
from tests.recorder.programs import environment

SPARSE = [sys.executable, str(Path(__file__).with_name("sparse_backward.py"))]


def test_a_sparse_backward_pass_gives_the_loss_that_it_gives_alone(tmp_path):
    result = launch(tmp_path, "", command=SPARSE)
    assert (
        result.stdout
        == subprocess.run(SPARSE, env=environment(), capture_output=True, text=True).stdout
        != ""
    )
    assert step_counts(result.run) == {(0, "train"): 5}
    product = result.top("shape").loc["aten::_sparse_mm"]
    assert product.shapes == "[64, 64], [64, 3]"
    # A dense formula would count the zeros.
    assert not product.flops >= 2 * 64 * 64 * 3


@pytest.mark.parametrize("route", [[], ["--without-itt"]], ids=["ITT", "profiler"])
def test_recording_changes_no_result(pytestconfig, route):
    command = [sys.executable, "-m", "benchmarks.torch_suites", "--entries", "10", "--samples", "2", *route]
    named = ["sparse.mm.reduce", "sparse.sampled_addmm", "nn.LSTM"]
    # Or each of its hundreds of profiles would have git look over the checkout.
    variables = environment(GIT_DIR=os.devnull)
    done = subprocess.run(
        [*command, *named], cwd=pytestconfig.rootpath, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout.splitlines()[-1])["same result"] > 80
