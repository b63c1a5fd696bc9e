"""Programs that do what a recorder might not expect."""

import pytest

from tests.frameworks.model import launch, step_counts
from tests.harmless.test_guard import ROUTES
from tests.recorder.programs import run_warm


@pytest.fixture(params=ROUTES)
def on_each_route(request, with_torch):
    return lambda program: with_torch(f"\n        {ROUTES[request.param]}{program}")


def test_describing_can_be_turned_off(tmp_path):
    program = """
        import torch
        for batch in torch.utils.data.DataLoader(torch.ones(4, 2), 2):
            torch.nn.Linear(2, 2)(batch)
            report([sys.gettrace(), torch._C._autograd._profiler_type().name])
    """
    result = launch(tmp_path, program, "--no-describe")
    assert set(result.stdout.splitlines()) == {'[null, "ITT"]'}
    assert result.count("aten::addmm") == 2 and not list(result.run.rglob("descriptions"))


def test_another_thread_runs_ops_while_steps_are_described(on_each_route):
    result = on_each_route("""
        sparse, stop, started = torch.eye(8).to_sparse_csr(), threading.Event(), threading.Event()
        def work():
            while not stop.is_set():
                (sparse @ torch.ones(8, 3)).tan()
                started.set()
        with tb_itt.profile("run") as prof:
            thread = threading.Thread(target=work)
            thread.start()
            started.wait()
            for phase in range(8):
                with prof.step(str(phase)):
                    started.clear(), started.wait()
                    torch.ones(5, 7).cos()
            stop.set(), thread.join()
    """)
    rows = result.top("shape")
    assert (rows.shapes["aten::cos"], rows["count"]["aten::cos"]) == ("[5, 7]", 8)
    assert "aten::tan" not in rows.index


def test_ranges_may_outlive_steps_and_profilers(on_each_route):
    result = on_each_route("""
        with tb_itt.profile("run") as prof:
            scope = torch.profiler.record_function("across").__enter__()
            for phase in "aabb":
                with prof.step(phase):
                    one.cos()
                    scope.__exit__(None, None, None)
                    scope = torch.profiler.record_function("across").__enter__()
            with torch.profiler.profile() as theirs:
                scope.__exit__(None, None, None)
                one.sin()
        report([event.name for event in theirs.events()])
    """)
    assert result.reported == ["aten::sin"]
    assert (result.count("across"), result.count("aten::cos")) == (5, 4)
    assert result.top("shape").shapes["aten::cos"] == "[1]"


def test_a_step_may_end_inside_the_backward_pass(on_each_route):
    result = on_each_route("""
        weight = torch.ones(3, requires_grad=True)
        with tb_itt.profile("run") as prof:
            for _ in range(3):
                step = prof.step()
                step.__enter__()
                loss = weight.cos().sum()
                loss.register_hook(lambda gradient: step.__exit__(None, None, None) and None or None)
                loss.backward()
        report(torch.autograd._profiler_enabled())
    """)
    assert result.reported is False
    assert len(result.steps) == result.count("aten::cos") == result.count("CosBackward0") == 3


def test_the_programs_profiler_keeps_its_warm_up(on_each_route):
    result = on_each_route("""
        schedule = torch.profiler.schedule(wait=0, warmup=1, active=1, repeat=1)
        save = lambda theirs: theirs.export_chrome_trace("trace.json")
        with torch.profiler.profile(schedule=schedule, on_trace_ready=save) as theirs, tb_itt.profile("run") as prof:
            for batch in prof.steps([one] * 4):
                batch.cos()
                theirs.step()
        report([event.get("name") for event in json.load(open("trace.json"))["traceEvents"]].count("aten::cos"))
    """)
    assert result.reported == 1
    assert result.top("shape").shapes["aten::cos"] == "[1]"


@pytest.mark.parametrize("last_step", [1, 3], ids=["ends first", "outlives ours"])
def test_the_programs_profiler_may_start_on_another_thread_in_a_described_step(on_each_route, last_step):
    result = on_each_route(f"""
        began, may_end = threading.Event(), threading.Event()
        def work():
            with torch.profiler.profile() as theirs:
                began.set(), may_end.wait()
                one.sin()
            report([event.name for event in theirs.events()])
        thread = threading.Thread(target=work)
        with tb_itt.profile("run") as prof:
            for number in prof.steps(range(3)):
                one.cos()
                if number == 0:
                    thread.start(), began.wait()
                elif number == {last_step}:
                    may_end.set(), thread.join()
        may_end.set(), thread.join()
    """)
    assert result.reported == ["aten::sin"]
    is_told = last_step == 3 and "trace-dropped" in result.codes and not result.steps.has_ops.any()
    assert result.count("aten::cos") == 3 or is_told


def test_a_child_that_is_forked_in_or_after_a_described_step_can_exit(tmp_path):
    program = """
        import tb_itt, torch
        statuses = []
        with tb_itt.profile("run") as prof:
            for batch in prof.steps([torch.ones(1)] * 2):
                if not (pid := os.fork()):
                    signal.alarm(200)
                    batch.sin()
                    sys.exit(5)
                statuses.append(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
                batch.cos()
        report(statuses)
    """
    result = run_warm(tmp_path, program)
    assert (result.reported, result.stderr) == ([5, 5], "")
    assert result.top("shape")["count"]["aten::cos"] == result.count("aten::sin") == 2


def test_describing_leaves_a_functions_locals_alone(with_torch):
    result = with_torch("""
        def main(rate):
            settings = locals()
            with tb_itt.profile("run") as prof, prof.step():
                loss = one.cos()
            return settings
        report(main(0.1))
    """)
    assert result.reported == {"rate": 0.1}


def test_a_module_may_have_another_use_for_parameters(tmp_path):
    result = launch(
        tmp_path,
        """
        import torch
        class Net(torch.nn.Linear):
            def parameters(self, group):
                print("asked for", group)
                return [self.weight]
        model = Net(2, 2)
        optimizer = torch.optim.SGD(model.parameters("weights"))
        for _ in range(3):
            model(torch.ones(2)).sum().backward()
            optimizer.step()
        """,
    )
    assert (result.stdout, result.warnings) == ("asked for weights\n", [])
    assert step_counts(result.run) == {(-1, "train"): 3} and result.count("Net") == 3


def test_a_workers_transforms_keep_their_names_and_ways(with_torch):
    result = with_torch("""
        def double(number):
            return 2 * number
        double.factor = 2
        class Static:
            __call__ = staticmethod(lambda number: number + 1)
        class OfClass:
            __call__ = classmethod(lambda kind, number: number + 10)
        class Data:
            def __init__(self):
                self.transforms = [double, Static(), OfClass()]
            def __len__(self):
                return 2
            def __getitem__(self, number):
                for transform in self.transforms:
                    number = transform(number)
                return [number, self.transforms[0].__name__, self.transforms[0].factor]
        with tb_itt.profile("run") as prof:
            report(list(prof.steps(torch.utils.data.DataLoader(Data(), None, num_workers=1))))
    """)
    assert result.reported == [[11, "double", 2], [13, "double", 2]]
    assert result.count("double") == 2 and not result.warnings


def test_scopes_and_ranges_can_be_scripted(on_each_route):
    result = on_each_route("""
        class Net(nn.Module):
            def forward(self, x):
                tb_itt.range_push("pushed")
                with tb_itt.scope("inside"), torch.profiler.record_function("theirs"):
                    x = helper(x)
                tb_itt.mark("here")
                tb_itt.range_pop()
                return x
        @tb_itt.scope("decorated")
        def helper(x):
            return torch.cos(x)
        class Decorated(nn.Module):
            @tb_itt.scope("method")
            def forward(self, x):
                return nn.functional.relu(torch.sin(x))
        with tb_itt.profile("run") as prof, prof.step():
            models = Net(), Decorated()
            report([torch.equal(torch.jit.script(model)(one), model(one)) for model in models])
    """)
    assert result.reported == [True, True]
    assert [result.count(name) for name in ("inside", "decorated", "method", "aten::cos")] == [1, 1, 1, 2]


def test_a_step_that_is_too_long_is_given_up_outside_ops_only(with_torch):
    result = with_torch("""
        tb_itt._torch.describer.MOST_OPS = 50
        weight, kinds = torch.ones(3, requires_grad=True), set()
        def pack(tensor):
            before = torch._C._autograd._profiler_type().name
            [tensor.neg() for _ in range(20)]
            kinds.add((before, torch._C._autograd._profiler_type().name))
            return tensor
        with tb_itt.profile("run") as prof, prof.step(), torch.autograd.graph.saved_tensors_hooks(pack, lambda x: x):
            for _ in range(10):
                weight.cos()
        report(sorted(kinds))
    """)
    assert result.reported == [["ITT", "ITT"], ["KINETO", "KINETO"]]
    assert result.codes == {"no-shapes"} and result.count("aten::cos") == 10


@pytest.mark.parametrize("wait_s", [0, 600], ids=["dropped", "waited for"])
def test_an_op_of_torchs_own_threads_may_outlive_a_described_step(fresh, wait_s):
    result = fresh(
        f"""
        import tb_itt, torch
        tb_itt._torch.kineto._LONGEST_WAIT_S = {wait_s}
        torch.set_num_threads(1)
        @torch.jit.script
        def power(x):
            return torch.linalg.matrix_power(x, 64).sum()
        @torch.jit.script
        def start(x):
            return torch.jit.fork(power, x)
        with tb_itt.profile("run") as prof:
            futures = [(start(batch), batch.cos())[0] for batch in prof.steps([torch.eye(1000)] * 2)]
        report([future.wait().item() for future in futures])
        """,
        # Freed memory is then unmapped, so that a write to it is a crash.
        MALLOC_MMAP_THRESHOLD_="65536",
    )
    assert result.reported == [1000, 1000] and result.count("aten::cos") == 2
    assert not wait_s or result.top("shape").shapes["aten::cos"] == "[1000, 1000]"


def test_steps_that_end_inside_the_backward_pass_are_described_and_then_left_alone(tmp_path):
    program = """
        import torch
        model = torch.nn.Linear(2, 2, bias=False)
        optimizer, kinds = torch.optim.SGD(model.parameters()), []
        model.weight.register_post_accumulate_grad_hook(lambda weight: optimizer.step())
        for _ in range(8):
            loss = model(torch.ones(3, 2)).sum()
            kinds.append(torch._C._autograd._profiler_type().name)
            loss.backward()
        report(kinds)
    """
    result = launch(tmp_path, program)
    assert (result.reported[0], result.reported[-1]) == ("KINETO", "ITT")
    assert len(result.steps) == 8 and result.top("shape").shapes["aten::linear"] == "[3, 2], [2, 2]"


def test_a_compiled_model_without_a_loader_is_described(tmp_path):
    program = """
        import torch
        model = torch.compile(torch.nn.Sequential(torch.nn.Linear(2, 2)), backend="eager")
        for _ in range(4):
            model(torch.ones(3, 2))
    """
    assert launch(tmp_path, program).top("shape").shapes["aten::linear"].startswith("[3, 2]")


def test_without_itt_ops_are_written_even_if_the_program_calls_nothing_of_ours(with_torch):
    result = with_torch(f"""
        import glob
        {ROUTES["profiler"]}
        count = 0
        with tb_itt.profile("run"):
            while "aten::neg" not in "".join(open(path).read() for path in glob.glob("run/plugins/itt/*/labels")):
                one.neg()
                count += 1
                time.sleep(0.01)
        report(count)
    """)
    assert result.count("aten::neg") == result.reported


def test_without_itt_lines_of_python_do_not_count_as_ops(with_torch):
    result = with_torch(f"""
        {ROUTES["profiler"]}
        with tb_itt.profile("run", model=(model := nn.ReLU())) as prof, prof.step():
            for number in range(250_000):
                pass
            model(one)
    """)
    assert result.top("shape").shapes["aten::relu"] == "[1]"
