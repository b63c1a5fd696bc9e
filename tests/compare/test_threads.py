import pytest

import tb_itt_plugin

pytestmark = pytest.mark.alone


def test_a_thread_that_holds_the_gil_is_the_cause(with_torch):
    result = with_torch("""
        def churn():
            while not stop.wait(0.001):
                sum(range(300_000))
        model, stop = cnn(), threading.Event()
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        for run in ("calm", "run"):
            with tb_itt.profile(run, model=model) as prof:
                for epoch in prof.epochs(4):
                    if (run, epoch) == ("run", 2):
                        threading.Thread(target=churn, name="logger", daemon=True).start()
                    for batch in prof.steps(images * 3):
                        train(model, optimizer, batch)
        stop.set()
    """)
    if "no-sampling" in result.codes:
        pytest.skip("the kernel refuses sampling")
    answer = tb_itt_plugin.compare(result.folder / "calm", result.run)
    cause = answer["causes"][0]

    assert (answer["verdict"], cause["name"], cause["first_epoch"]) == ("slower", "waiting for the GIL", 2)
    assert "logger" in cause["text"]
    assert sum(each["step_delta_s"] for each in answer["causes"]) == pytest.approx(answer["step_delta_s"])
