"""Ops, modules and primitives, and that recording them changes nothing."""

import json
from collections import Counter

import pytest

MODELS = {
    "cnn": "model, batches = cnn(), images",
    "transformer": "model = nn.TransformerEncoderLayer(16, 2, 32); batches = torch.randn(3, 5, 2, 16).unbind()",
    "lstm": """
class Loop(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.LSTMCell(8, 8)
    def forward(self, sequence):
        state = None
        for item in sequence:
            state = self.cell(item, state)
        return state[0]
model, batches = Loop(), torch.randn(3, 5, 2, 8).unbind()
""",
}


@pytest.mark.parametrize("name", MODELS)
def test_op_counts_equal_torch_profilers_and_losses_are_untouched(with_torch, name):
    result = with_torch(f"""
def prepare():
    torch.manual_seed(1)
    exec({MODELS[name]!r}, globals())
    return torch.optim.Adam(model.parameters())
def run(optimizer, batches):
    return [train(model, optimizer, batch).hex() for batch in batches]

optimizer = prepare()
plain = run(optimizer, batches)
optimizer = prepare()
with tb_itt.profile("run", model=model) as prof:
    recorded = run(optimizer, prof.steps(batches))
optimizer = prepare()
with tb_itt.profile("thin", model=model, every=2) as prof:
    thinned = run(optimizer, prof.steps(batches))
optimizer = prepare()
with torch.profiler.profile() as theirs:
    run(optimizer, batches)
theirs.export_chrome_trace("trace.json")
report([plain, recorded, thinned])
""")
    plain, recorded, thinned = result.reported
    assert plain == recorded == thinned
    events = json.loads((result.folder / "trace.json").read_text())["traceEvents"]
    expected = Counter(event["name"] for event in events if event.get("name", "").startswith("aten::"))
    assert expected.total() > 300
    top = result.loaded.top(by="op")
    assert dict(top[top.name.str.startswith("aten::")][["name", "count"]].to_numpy()) == expected
    assert not result.warnings
    assert not result.codes


def test_self_times_add_up_to_the_parents_totals(with_torch):
    result = with_torch("""
        model = cnn()
        optimizer = torch.optim.SGD(model.parameters())
        with tb_itt.profile("run", model=model) as prof, prof.epoch(0):
            for batch in prof.steps(images):
                train(model, optimizer, batch)
    """)
    [epoch] = result.named("epoch_0").itertuples()
    inside = result.slices.query(f"tid == {epoch.tid}")
    assert len(inside) > 300
    assert inside.self_ns.min() >= 0
    assert inside.self_ns.sum() == epoch.duration_ns


def test_modules_are_tasks_under_their_paths(with_torch):
    result = with_torch("""
        model, stranger = cnn(), nn.Tanh()
        with tb_itt.profile("run", model=model) as prof:
            for batch in prof.steps(images):
                stranger(model(batch))
    """)
    modules = result.slices.query("domain == 'tb_itt.module'")
    paths = ["Sequential", "0", "0.0", "0.1", "0.2", "0.3", "1", "2", "3"]
    assert list(modules.name) == paths * 4
    assert list(modules.depth[:3]) == [1, 2, 3]
    assert list(result.named("aten::conv2d").depth) == [4] * 4


def test_a_module_that_raises_still_ends(with_torch):
    result = with_torch("""
        model = cnn()
        with tb_itt.profile("run", model=model) as prof, prof.step():
            try:
                model(one)
            except RuntimeError:
                tb_itt.mark("after")
    """)
    assert list(result.named("after").depth) == [1]
    assert result.count("0.0") == 1


def test_nothing_is_attached_to_the_model(with_torch):
    result = with_torch("""
        import copy, pickle
        model = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
        batch = torch.randn(2, 5, 16)
        def state():
            patched = torch.autograd.profiler.emit_itt.__enter__, nn.Module.__call__
            return [repr(vars(module)) for module in model.modules()], patched
        before = state()
        with torch.no_grad():
            expected = model(batch)
            with tb_itt.profile("run", model=model) as prof, prof.step():
                assert torch.equal(model(batch), expected)
                assert state()[0] == before[0]
                pickle.dumps(model)
                torch.jit.script(copy.deepcopy(model.linear1))(batch)
        assert state() == before
        assert not torch.nn.modules.module._has_any_global_hook()
        assert not torch.autograd._profiler_enabled()
    """)
    assert result.count("aten::_transformer_encoder_layer_fwd") == 1


def test_module_hooks_break_no_compiled_graph(with_torch):
    result = with_torch("""
        model, graphs = cnn(), []
        def keep(graph, inputs):
            graphs.append(graph)
            return graph
        compiled = torch.compile(lambda x: model(x), backend=keep, fullgraph=True)
        with tb_itt.profile("run", model=model) as prof:
            for batch in prof.steps(images):
                compiled(batch)
        report(len(graphs))
    """)
    assert result.reported == 1
    assert len(result.steps) == 4


def test_each_function_of_ours_is_kept_from_the_compiler_once(with_torch):
    result = with_torch("""
        from tb_itt._core.session import Session
        from tb_itt._torch.compiling import never_compile_our_code
        skipped = []
        torch._C._dynamo.eval_frame.set_code_exec_strategy = lambda code, strategy: skipped.append(id(code))
        never_compile_our_code.__wrapped__()
        wanted = Session.end.__code__, Session.end.__wrapped__.__code__, Session.is_open.fget.__code__
        report([len(skipped) - len(set(skipped)), [id(code) in skipped for code in wanted]])
    """)
    assert result.reported == [0, [True] * 3]


def test_primitives_come_with_descriptions_on_every_worker_thread(with_torch):
    result = with_torch("""
        torch.set_num_threads(2)
        image, weight = torch.ones(8, 16, 32, 32), torch.ones(16, 16, 3, 3)
        with tb_itt.profile("run") as prof, prof.step():
            torch.conv2d(image, weight)
    """)
    main, worker = sorted(result.recording.tracks, key=lambda track: track.works_for is not None)
    assert worker.works_for == main.key
    for track in main, worker:
        labels = [result.recording.labels[i] for i in track.slices.read(0, len(track.slices)).label if i >= 0]
        [convolution] = [
            x for x in labels if (x.domain, x.name) == ("dnnl::primitive::execute", "convolution")
        ]
        assert "mb8_ic16oc16" in dict(convolution.notes)["description"]


@pytest.mark.parametrize("profiler", ["torch.profiler.profile", "torch.autograd.profiler.profile"])
def test_the_programs_own_profiler_works_inside_a_step(with_torch, profiler):
    result = with_torch(f"""
        with tb_itt.profile("run") as prof:
            for number in prof.steps(range(3)):
                if number == 1:
                    with {profiler}() as theirs:
                        one.sin()
                one.cos()
        report([event.key for event in theirs.key_averages()])
    """)
    assert "aten::sin" in result.reported
    assert list(result.steps.has_ops) == [True, False, True]
    assert result.count("aten::cos") == 3
    assert result.codes == {"other-profiler"}


def test_a_scheduled_torch_profiler_spans_steps(with_torch):
    result = with_torch("""
        schedule = torch.profiler.schedule(wait=1, warmup=1, active=2, repeat=1)
        with tb_itt.profile("run") as prof, torch.profiler.profile(schedule=schedule) as theirs:
            for _ in prof.steps(range(6)):
                one.cos()
                theirs.step()
        report({event.key: event.count for event in theirs.key_averages()}["aten::cos"])
    """)
    assert result.reported == 2
    assert result.count("aten::cos") == 4
    assert list(result.steps.has_ops) == [True, False, False, False, True, True]


def test_a_profile_opens_under_a_running_torch_profiler(with_torch):
    result = with_torch("""
        with torch.profiler.profile() as theirs, tb_itt.profile("run") as prof, prof.step():
            one.cos()
        report([event.key for event in theirs.key_averages()])
    """)
    assert "aten::cos" in result.reported
    assert list(result.steps.has_ops) == [False]
    assert len(result.warnings) == 1


def test_the_programs_own_emit_itt_loses_nothing(with_torch):
    result = with_torch("""
        with tb_itt.profile("run") as prof:
            with torch.autograd.profiler.emit_itt():
                for _ in prof.steps(range(2)):
                    one.cos()
            with prof.step(), torch.autograd.profiler.emit_itt():
                one.cos()
            with prof.step():
                one.cos()
    """)
    assert result.count("aten::cos") == 4
    assert result.steps.has_ops.all()
    assert not result.warnings
