"""The ops that did not change tell how fast the machine was."""

import pytest

import tb_itt_plugin
from tests.compare.synthetic import MANY_OPS_US, training_trace
from tests.traces.commands import tb_itt

OPS_S = sum(MANY_OPS_US.values()) / 1e6


@pytest.fixture
def traces(tmp_path):
    """Gives a baseline, and a trace with these changes."""
    return lambda **changes: (
        training_trace(tmp_path / "before.json", ops_us=MANY_OPS_US),
        training_trace(tmp_path / "after.json", ops_us=MANY_OPS_US, seed=1, **changes),
    )


def named(answer):
    return {cause["name"]: cause["step_delta_s"] for cause in answer["causes"] if cause["name"]}


def machines_share(answer):
    [cause] = [cause for cause in answer["causes"] if "machine" in cause["text"]]
    return cause


@pytest.mark.parametrize(("speed", "words"), [(1.3, "30% slower"), (0.8, "20% faster")])
def test_the_machines_speed_is_measured_and_not_blamed_on_the_code(traces, speed, words):
    pair = traces(speed=speed)
    answer = tb_itt_plugin.compare(*pair)

    assert (answer["verdict"], named(answer)) == ("inconclusive", {})
    assert machines_share(answer)["step_delta_s"] == pytest.approx((speed - 1) * OPS_S, rel=0.05)
    assert words in machines_share(answer)["text"]
    assert tb_itt("diff", *pair, "--fail-above", "10%").status == 0


def test_a_slower_op_is_found_on_a_slower_machine_and_the_gate_counts_only_it(traces):
    pair = traces(speed=1.3, extra_us=lambda epoch: {"aten::add": 3000})
    answer = tb_itt_plugin.compare(*pair)

    assert (answer["verdict"], list(named(answer))) == ("slower", ["aten::add"])
    assert machines_share(answer)["step_delta_s"] == pytest.approx(0.3 * (OPS_S - 0.0015), rel=0.05)
    # A step is 57% slower, and the op's part of that is 30%.
    assert [tb_itt("diff", *pair, "--fail-above", limit).status for limit in ("20%", "40%")] == [1, 0]


def test_a_faster_machine_does_not_hide_a_slower_op(traces):
    answer = tb_itt_plugin.compare(*traces(speed=0.7, extra_us=lambda epoch: {"aten::add": 4000}))

    assert answer["step_delta_s"] < 0
    assert (answer["verdict"], list(named(answer))) == ("slower", ["aten::add"])
