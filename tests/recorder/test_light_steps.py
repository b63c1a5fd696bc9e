"""every="auto", and the quick way through steps without ops."""

import pytest

import tb_itt
from tests.recorder.programs import run_forked

START = """
    from torch.utils.data import DataLoader
    from tb_itt._core.session import Session
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh())
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    usual, finish = [], Session._finish_step
    Session._finish_step = lambda *arguments: (usual.append(0), finish(*arguments))
"""


def test_auto_keeps_every_step_and_gives_each_epoch_and_phase_ops(with_torch):
    result = with_torch(f"""{START}
    with tb_itt.profile("run", model=model, every="auto") as prof:
        for epoch in prof.epochs(3):
            for batch in prof.steps(DataLoader(torch.randn(1999, 4), 4)):
                with tb_itt.scope("work"):
                    train(model, optimizer, batch)
            for batch in prof.steps(torch.randn(50, 2, 4), "test"):
                model(batch)
    report(len(usual))
    """)
    steps = result.steps
    assert not result.warnings
    assert result.reported < len(steps) / 3
    assert steps.groupby(["epoch", "phase"]).size().tolist() == [50, 500] * 3
    assert steps.groupby(["epoch", "phase"]).has_ops.any().all()
    assert steps.has_ops.mean() < 0.1
    assert steps.batch_size.tolist() == ([4] * 499 + [3] + [2] * 50) * 3
    assert result.count("work") == 1500
    assert result.count("train_data_wait") == 1503
    assert result.count("aten::linear") == result.count("0") == steps.has_ops.sum()


def test_with_a_number_every_step_has_its_clocks_and_its_own_shapes(with_torch):
    result = with_torch(f"""{START}
    sizes = [2 + number % 3 + 4 * (number == 200) for number in range(300)]
    with tb_itt.profile("run", model=model, every=100, sample_hz=0) as prof:
        for size in sizes:
            with prof.step():
                train(model, optimizer, torch.ones(size + (size == 6), 4))
    report([len(usual), [size + (size == 6) for size in sizes]])
    """)
    usual, sizes = result.reported
    assert usual < 150
    assert result.steps.batch_size.tolist() == sizes
    assert result.steps.index[result.steps.has_ops].tolist() == [0, 100, 200]
    assert result.loaded.top("step").page_faults.notna().all()


@pytest.mark.parametrize(
    "loader", ["torch.ones(599, 4), 4, num_workers=1, prefetch_factor=12", "['text'] * 599, 4"]
)
def test_batches_that_workers_drew_ahead_or_that_hold_texts_keep_their_sizes(with_torch, loader):
    result = with_torch(f"""{START}
    with tb_itt.profile("run", model=model, every=70, sample_hz=0, describe=False) as prof:
        for batch in prof.steps(DataLoader({loader})):
            model(torch.ones(2, 4))
    """)
    assert result.steps.batch_size.tolist() == [4] * 149 + [3]


DISTURBANCES = {
    "a range across steps": ("tb_itt.range_push('over') if number == 70 else tb_itt.range_pop()", 120, 0),
    "nested steps": ("number == 70 and [model(one) for one in prof.steps([batch] * 3, 'test')]", 120, 3),
    "a break": ("if number == 70: break", 71, 0),
    "an error": ("1 / (number - 70)", 71, 0),
    "a fork": (
        "if number == 70: os.waitpid(pid, 0) if (pid := os.fork()) else (model(batch), os._exit(0))",
        120,
        0,
    ),
    "an end from another thread": (
        "if number == 70: (own := threading.Thread(target=steps.close)).start(); own.join()",
        71,
        0,
    ),
    "another thread's step": (
        "if number == 70: (own := threading.Thread(target=aside)).start(); own.join()",
        120,
        1,
    ),
}


@pytest.mark.parametrize("name", DISTURBANCES)
def test_what_is_unusual_in_a_light_step_loses_nothing(forker, tmp_path, name):
    line, trained, tested = DISTURBANCES[name]
    program = f"""{START}
    def aside():
        with prof.step("test"):
            model(torch.ones(2, 4))
    with tb_itt.profile("run", model=model, every=1000, sample_hz=0, describe=False) as prof:
        try:
            for number, batch in enumerate(steps := iter(prof.steps(torch.ones(120, 2, 4)))):
                train(model, optimizer, batch)
                {line}
                if number == 69:
                    report(len(usual))
        except ZeroDivisionError:
            pass
        for batch in prof.steps(torch.ones(5, 2, 4)):
            train(model, optimizer, batch)
    """
    result = run_forked(forker, tmp_path, program)
    assert result.reported < 60
    assert not result.warnings
    assert not result.codes - {"threads-without-ops", "no-sampling"}
    assert (result.count("train_step"), result.count("test_step")) == (trained + 5, tested)
    assert set(result.steps.batch_size) == {2}


def test_a_light_step_that_is_interrupted_as_it_begins_does_not_hold_the_next_loop(with_torch):
    result = with_torch("""
        def interrupt(frame, event, function):
            if event == "c_return" and function.__name__ == "begin_awaited_step":
                raise KeyboardInterrupt
        with tb_itt.profile("run", every=1000, sample_hz=0, describe=False) as prof:
            try:
                sys.setprofile(interrupt)
                for number in prof.steps(range(100)):
                    pass
            except KeyboardInterrupt:
                report(number + 2)
            for number in prof.steps(range(5)):
                pass
    """)
    steps = result.named("train_step").sort_values("start_ns")
    assert len(steps) == result.reported + 5
    assert (steps.end_ns.values[:-1] <= steps.start_ns.values[1:]).all()


def test_a_step_that_turns_slow_earns_ops_for_the_next(with_torch):
    result = with_torch("""
        from tb_itt._core import pacing
        pacing._SLOW = 1000  # Beyond any noise.
        pacing._SHARE = 0
        with tb_itt.profile("run", every="auto", sample_hz=0, describe=False) as prof:
            for number in prof.steps(range(200)):
                if number == 100:
                    time.sleep(prof._session._schedule.pacing.slowness("train")[0] / 1e9)
    """)
    assert result.steps.has_ops[101:104].all()


def test_opening_looks_for_obstacles_to_the_collector_once(with_torch):
    result = with_torch("""
        looks = []
        sys.setprofile(lambda frame, event, _: looks.append((frame.f_code.co_name, event)))
        with tb_itt.profile("run", every="auto", describe=False):
            sys.setprofile(None)
        report(looks.count(("collector_obstacle", "call")))
    """)
    assert result.reported == 1


def test_every_takes_no_other_word():
    with pytest.raises(ValueError, match='every must be "auto" or a whole number'):
        tb_itt.profile("run", every="often")
