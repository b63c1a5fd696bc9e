import pytest

import tb_itt_plugin


def test_a_thread_that_holds_the_gil_is_the_cause(fixed_recording):
    runs = fixed_recording("gil")
    answer = tb_itt_plugin.compare(runs / "free", runs / "held")
    cause = answer["causes"][0]

    assert (answer["verdict"], cause["name"], cause["first_epoch"]) == ("slower", "waiting for the GIL", 2)
    assert "logger" in cause["text"]
    assert sum(each["step_delta_s"] for each in answer["causes"]) == pytest.approx(answer["step_delta_s"])
