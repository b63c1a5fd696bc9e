"""Synthetic steps in which one op gains an input of float64."""

import pytest

from tb_itt_plugin.model.labels import TORCH_DOMAIN, Label
from tests.compare.test_input_sizes import OPS, recording_of


def with_inputs(recording, **of_ops):
    for number, own in enumerate(recording.labels):
        if own.name in OPS:
            dtypes, shapes = of_ops.get(own.name.removeprefix("aten::"), ("float", ((8, 32),)))
            facts = ("dtypes", dtypes), ("shapes", shapes)
            recording.labels[number] = Label(own.name, TORCH_DOMAIN, facts=facts)
    return recording


@pytest.mark.parametrize(("shape", "is_wider"), [((8, 32), True), ((), False)])
def test_a_python_number_does_not_make_an_op_compute_in_float64(compared, shape, is_wider):
    after = recording_of([32] * 40, 1, slowed={"aten::mm": 3})
    result = compared(
        with_inputs(recording_of([32] * 40)), with_inputs(after, mm=("float, double", ((8, 32), shape)))
    )

    assert result.verdict == "slower"
    assert ("computing in float64" in result.sentence) == is_wider
