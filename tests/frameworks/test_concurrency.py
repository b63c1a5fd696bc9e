"""Loader workers, threads and compiled code."""

import pytest

from tests.recorder.programs import run_warm

WORKERS = """
    {first}
    import torch, tb_itt
    class Blur:
        def __call__(self, image):
            time.sleep(0.02)
            return image.cos()
    class Images(torch.utils.data.Dataset):
        def __init__(self):
            self.transform = Blur()
        def __len__(self):
            return 8
        def __getitem__(self, index):
            with tb_itt.scope("decode"):
                image = torch.ones(4)
            return self.transform(image)
    if __name__ == "__main__":
        loader = torch.utils.data.DataLoader(
            Images(), 2, num_workers=1, multiprocessing_context={method!r}, persistent_workers={persistent})
        with tb_itt.profile("run") as prof:
            for _ in prof.epochs(2):
                for batch in prof.steps(loader):
                    batch.sin()
        report(os.getpid())
"""


@pytest.mark.parametrize(
    ("method", "persistent", "first"),
    [
        ("fork", False, "import tb_itt"),
        ("spawn", True, "import tb_itt"),
        ("forkserver", False, "import tb_itt"),
        ("fork", True, ""),
        ("spawn", True, ""),
    ],
)
def test_a_slow_transform_shows_in_its_workers_lane(tmp_path, method, persistent, first):
    result = run_warm(
        tmp_path, WORKERS.format(method=method, persistent=persistent, first=first), late=not first
    )
    blur = result.named("Blur")
    assert len(blur) == result.count("decode") == result.count("aten::cos") == 16
    assert (blur.duration_ns >= 20e6).all() and result.reported not in set(blur.pid)
    assert blur.pid.nunique() == (1 if persistent else 2)
    assert result.count("DataLoader batch") == result.count("aten::sin") == 8
    assert result.codes == (set() if first else {"late-import"})


def test_a_thread_that_starts_in_the_profile_has_its_ops_recorded(with_torch):
    result = with_torch("""
        with tb_itt.profile("run", every=2) as prof:
            for _ in prof.steps(range(4)):
                thread = threading.Thread(target=lambda: one.cos(), name="helper")
                thread.start()
                thread.join()
        assert threading.getprofile() is None
    """)
    assert result.count("aten::cos") == 2 and not result.codes
    assert result.stderr == ""


def test_a_thread_that_ran_before_gets_a_notice(with_torch):
    result = with_torch("""
        stop = threading.Event()
        threading.Thread(target=lambda: stop.wait()).start()
        with tb_itt.profile("run"):
            stop.set()
    """)
    assert result.codes == {"threads-without-ops"}


@pytest.mark.parametrize("late", [False, True])
def test_compiled_code_is_one_module_and_compiles_once(tmp_path, late):
    program = """
        import warnings, torch, tb_itt
        from torch import nn
        from torch._dynamo.utils import counters
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.inner = nn.Linear(4, 4)
            def forward(self, x):
                with tb_itt.scope("inside"):
                    return self.inner(x).relu()
        graphs = []
        def backend(graph, inputs):
            graphs.append(graph)
            time.sleep(1)
            return graph.forward
        model = nn.Sequential(torch.compile(Net(), backend=backend), nn.Linear(4, 2))
        with warnings.catch_warnings(record=True) as caught:
            with tb_itt.profile("run", model=model, every=2) as prof:
                for batch in prof.steps([torch.ones(2, 4)] * 6):
                    model(batch).sum().backward()
            model(batch)
        report([len(graphs), dict(counters["graph_break"]), [str(each.message) for each in caught]])
    """
    result = run_warm(tmp_path, program, late=late)
    assert result.reported == [1, {}, []]
    assert dict(result.top("module")["count"]) == {"Sequential": 3, "0": 3, "1": 3}
    assert result.count("aten::relu") == 3
    assert result.top("step").compile_s["train step 0"] >= 1
    first = result.steps.iloc[0]
    assert first.total_s - first.wait_s < result.named("train_step").duration_ns.iloc[0] / 1e9 - 1


def test_fused_kernels_appear_when_inductor_is_asked_for_them(fresh, tmp_path):
    result = fresh(
        """
        import tb_itt, torch._inductor.config
        torch._inductor.config.cpp.enable_kernel_profile = True
        torch._inductor.config.cpp.simdlen = 1
        fused = torch.compile(lambda x: (x + 1).relu())
        with tb_itt.profile("run") as prof:
            for batch in prof.steps([torch.ones(64)] * 3):
                fused(batch)
        """,
        TORCHINDUCTOR_CACHE_DIR=str(tmp_path / "inductor"),
        TORCHINDUCTOR_COMPILE_THREADS="1",
        # Trying each instruction set, and precompiling headers, take several times as long as one scalar kernel.
        TORCHINDUCTOR_VEC_ISA_OK="1",
        TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS="0",
    )
    assert list(result.top("op").filter(like="fused", axis=0)["count"]) == [3]


def test_a_model_on_another_device_is_labelled_host_side(with_torch):
    result = with_torch("""
        model = nn.Linear(2, 2, device="meta")
        with tb_itt.profile("run", model=model) as prof, prof.step():
            model(torch.ones(2, device="meta"))
    """)
    assert "host-side" in result.warnings[0]


@pytest.mark.parametrize("late", [False, True])
def test_a_profile_inside_torchs_profiler_does_not_crash(tmp_path, late):
    program = """
        import torch, tb_itt
        with torch.profiler.profile() as theirs, tb_itt.profile("run") as prof:
            for _ in prof.steps(range(2)):
                torch.ones(1).cos()
        report(sum(event.name == "aten::cos" for event in theirs.events()))
    """
    result = run_warm(tmp_path, program, late=late)
    assert result.reported == 2
    assert list(result.steps.has_ops) == [False, False] and "other-profiler" in result.codes


def test_the_fallback_keeps_the_schedule_the_budget_and_ranges_that_cross_steps(tmp_path):
    program = """
        import torch, tb_itt
        one = torch.ones(1)
        with tb_itt.profile("run", every=2, max_bytes=150_000, sample_hz=0) as prof:
            for _ in prof.epochs(5):
                for number in prof.steps(range(40)):
                    tb_itt.range_pop() if number % 2 else tb_itt.range_push("across")
                    for _ in range(50):
                        one.cos()
            now = time.monotonic_ns()
            prof.record("elsewhere", now - 1000, now, track="npu")
    """
    result = run_warm(tmp_path, program, late=True)
    assert len(result.steps) == 200 and result.count("across") == 100 and result.count("elsewhere") == 1
    assert result.count("aten::cos") == 50 * result.steps.has_ops.sum()
    assert result.steps.query("epoch == 4").has_ops.any() and "thinned" in result.codes
    assert sum(path.stat().st_size for path in result.run.rglob("*") if path.is_file()) < 150_000
