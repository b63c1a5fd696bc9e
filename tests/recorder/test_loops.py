"""Epochs, steps, waits and scopes, in loops of every shape."""

import pytest


def periods(result):
    return list(result.steps[["epoch", "phase"]].itertuples(index=False, name=None))


def test_tasks_are_named_for_phase_and_epoch_and_no_step_is_a_phantom(fresh):
    result = fresh("""
        import tb_itt
        def slow():
            for number in range(2):
                time.sleep(0.01)
                yield number
        with tb_itt.profile("run") as prof:
            for epoch in prof.epochs(range(5, 7)):
                for _ in prof.steps(slow(), "train"): pass
                for _ in prof.steps([0], "test"): pass
                for _ in prof.steps([], "test"): pass
            with prof.epoch(9), prof.step("tune"): pass
    """)
    epoch = ["train", "train", "test"]
    assert periods(result) == [(number, phase) for number in (5, 6) for phase in epoch] + [(9, "tune")]
    assert set(result.slices.name) == {
        *("epoch_5", "epoch_6", "epoch_9", "train_step", "test_step", "tune_step"),
        *("train_data_wait", "test_data_wait"),
    }
    assert (result.steps.query("phase == 'train'").wait_s >= 0.01).all()
    assert result.named("train_data_wait").depth.tolist() == [1] * 6
    assert result.steps.wait_s.isna().tolist() == [False] * 6 + [True]


def test_loops_have_lengths_and_work_under_tqdm(fresh):
    result = fresh("""
        import tb_itt
        from tqdm import tqdm
        with tb_itt.profile("run") as prof:
            assert len(prof.epochs(3)) == 3
            for _ in tqdm(prof.epochs(["a", "b"])):
                bar = tqdm(prof.steps("xyz"))
                assert bar.total == 3 and list(bar) == ["x", "y", "z"]
                assert tqdm(prof.steps(iter("xyz"))).total is None
                assert list(prof.steps(tqdm("xy"), "test")) == ["x", "y"]
    """)
    assert periods(result) == [(number, phase) for number in (0, 1) for phase in ["train"] * 3 + ["test"] * 2]


@pytest.mark.parametrize(
    ("loop", "steps"),
    [
        ("for _ in prof.steps(range(9)):\n one.cos()\n break", 1),
        ("kept.append(iter(prof.steps(range(9))))\nfor _ in kept[-1]:\n one.cos()\n break", 1),
        ("for _ in zip(range(3), prof.steps(range(9))): one.cos()", 3),
        ("for _ in zip(prof.steps(range(3)), range(9)): one.cos()", 3),
    ],
    ids=["break", "kept iterator", "zip ends it", "it ends zip"],
)
def test_loops_that_end_early(with_torch, loop, steps):
    result = with_torch(f"""
        kept = []
        with tb_itt.profile("run") as prof:
            for _ in prof.epochs(2):
                exec({loop!r})
        kept.clear()
    """)
    assert periods(result) == [(epoch, "train") for epoch in (0, 1) for _ in range(steps)]
    assert result.named("aten::cos").depth.tolist() == [2] * 2 * steps
    assert not result.stderr


def test_two_loops_under_zip(with_torch):
    result = with_torch("""
        with tb_itt.profile("run") as prof:
            for _ in zip(prof.steps(range(3), "a"), prof.steps(range(3), "b")):
                one.cos()
    """)
    assert list(result.steps.phase) == ["a", "b"] * 3
    assert result.count("aten::cos") == 3


def test_validation_inside_a_step_is_left_out_of_it(with_torch):
    result = with_torch("""
        with tb_itt.profile("run", every=2) as prof:
            for _ in prof.steps(range(2), "train"):
                for _ in prof.steps(range(2), "val"):
                    one.sin()
                    time.sleep(0.01)
                one.cos()
    """)
    steps = result.steps
    assert list(steps.phase) == ["train", "val", "val"] * 2
    assert list(steps.has_ops) == [True, True, False, False, True, False]
    assert (result.count("aten::sin"), result.count("aten::cos")) == (2, 1)
    gross_s = result.named("train_step").duration_ns.iloc[0] / 1e9 + steps.wait_s[0]
    assert steps.total_s[:3].sum() == pytest.approx(gross_s)


@pytest.mark.parametrize("error", ["ValueError", "KeyboardInterrupt", "StopIteration"])
def test_exceptions_pass_through_and_end_the_tasks(fresh, error):
    result = fresh(f"""
        import tb_itt
        error = {error}()
        try:
            with tb_itt.profile("run") as prof:
                for _ in prof.epochs(2):
                    for _ in prof.steps(range(2)):
                        with prof.step("inner"), tb_itt.scope("work"):
                            raise error
        except BaseException as caught:
            report(caught is error)
    """)
    assert result.reported
    assert list(result.slices.name) == ["epoch_0", "train_data_wait", "train_step", "inner_step", "work"]


def test_a_loader_that_raises_leaves_no_step(fresh):
    result = fresh("""
        import tb_itt
        with tb_itt.profile("run") as prof:
            try:
                for _ in prof.steps(1 / n for n in (1, 0)): pass
            except ZeroDivisionError:
                tb_itt.mark("caught")
    """)
    assert len(result.steps) == 1
    assert list(result.named("caught").depth) == [0]


@pytest.mark.parametrize("module", ["tb_itt", "torch.profiler.itt"])
def test_a_range_across_two_steps_keeps_its_true_times(with_torch, module):
    result = with_torch(f"""
        with tb_itt.profile("run") as prof:
            for number in prof.steps(range(3)):
                if number == 0:
                    tb_itt.mark("before push")
                    {module}.range_push("across")
                    one.sin()
                if number == 1:
                    one.cos()
                    {module}.range_pop()
                    tb_itt.mark("after pop")
    """)
    [across] = result.named("across").itertuples()
    start = {row.name: row.start_ns for row in result.slices.itertuples()}
    assert start["before push"] < across.start_ns < start["aten::sin"]
    assert start["aten::cos"] < across.end_ns < start["after pop"]
    steps = result.named("train_step")
    assert list(steps.depth) == [0, 0, 0]
    assert start["aten::sin"] < steps.end_ns.iloc[0] < start["aten::cos"]


def test_scopes_as_blocks_decorators_and_coroutines(fresh):
    result = fresh("""
        import asyncio, tb_itt
        @tb_itt.scope("recursive")
        def countdown(n):
            return n and countdown(n - 1) + 1
        @tb_itt.scope("coroutine")
        async def pause():
            await asyncio.sleep(0.01)
        async def both():
            await asyncio.gather(pause(), pause())
        assert countdown(2) == 2 and countdown.__name__ == "countdown"
        with tb_itt.profile("run"):
            tb_itt.range_pop()
            countdown(2)
            asyncio.run(both())
            with tb_itt.scope('é "\\\\ \\n\\0'): pass
        countdown(2)
    """)
    assert list(result.named("recursive").depth) == [0, 1, 2]
    assert list(result.named("coroutine").duration_ns >= 10**7) == [True, True]
    assert result.count('é "\\ \n\\0') == 1


def test_record_fills_a_lane_of_its_own(fresh):
    result = fresh("""
        import tb_itt
        with tb_itt.profile("run") as prof, prof.step():
            now = time.monotonic_ns()
            prof.record("matmul", now, now + 1234, track="npu")
            prof.record("wall clock", time.time_ns(), time.time_ns(), track="npu")
            prof.record("long ago", 1, 2, track="npu")
    """)
    assert [track.name for track in result.recording.tracks if track.kind == "device"] == ["npu"]
    assert list(result.slices.name) == ["train_step", "matmul"]
    assert list(result.named("matmul").duration_ns) == [1234]
    assert result.codes == {"recorded-too-late", "recorded-too-early"}


def test_profiles_one_after_another_stay_apart(with_torch):
    result = with_torch("""
        for run, op in ("other", one.sin), ("run", one.cos), ("other", one.sin):
            with tb_itt.profile(run) as prof, prof.step():
                op()
            one.tan()
    """)
    assert list(result.slices.query("domain != 'tb_itt.overhead'").name) == ["train_step", "aten::cos"]


@pytest.mark.parametrize("option", ["every=0", "every=1.5", "max_bytes=10", "sample_hz=-1", "model='net'"])
def test_a_wrong_option_is_named(fresh, option):
    result = fresh(f"import tb_itt; tb_itt.profile('run', {option})", status=1)
    assert f"Error: {option.partition('=')[0]} must be" in result.stderr
