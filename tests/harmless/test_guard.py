"""Errors of ours, and the program's own, at every place in the recorder."""

import os
import signal

import pytest

from tests.frameworks.model import launch

ROUTES = {
    "ITT": "",
    "profiler": "torch.profiler.itt.is_available = lambda: False",
    "no collector": "os.environ['INTEL_LIBITTNOTIFY64'] = '/no/such/collector.so'",
}
# Each trial is a fork, in which `disturb` is called as one of the recorder's functions is entered.
TRIALS = """
    import ast, functools, gc, logging, random
    from tb_itt._launch import boot
    logging.disable()
    def training(prof=None):
        torch.manual_seed(0)
        model = cnn()
        optimizer, losses = torch.optim.SGD(model.parameters(), 0.1), []
        loader = torch.utils.data.DataLoader(torch.cat(images[:3]), 4)
        with tb_itt.profile("run", model=model, every=2, sample_hz=0) if prof else open(os.devnull) as opened:
            for _ in opened.epochs(1) if prof else range(1):
                for batch in opened.steps(loader) if prof else loader:
                    with tb_itt.scope("work"):
                        losses.append(train(model, optimizer, batch))
        return losses
    def launched():
        os.environ["TB_ITT_RUN"] = json.dumps({"run": os.path.abspath("run"), "options": {"sample_hz": 0}})
        try:
            boot.boot()
            return training()
        finally:
            sys.setprofile(None)
            boot._own and boot._own.close()
    home = os.path.dirname(tb_itt.__file__)
    @functools.cache
    def guarded_lines(file):
        # Those of each `try` that hands its errors to a guard.
        tree = ast.parse(open(file).read() if file.startswith(home) else "")
        tries = [node for node in ast.walk(tree) if isinstance(node, ast.Try) and node.handlers]
        bodies = [node.body for node in tries if ".fail(error)" in ast.unparse(node.handlers[0])]
        return {line for body in bodies for line in range(body[0].lineno, body[-1].end_lineno + 1)}
    def is_behind_a_guard(frame):
        while frame and frame.f_code.co_filename != __file__:
            code = frame.f_code
            is_undoing = code.co_name == "stop" and code.co_filename.endswith("_guard.py")
            if is_undoing or frame.f_lineno in guarded_lines(code.co_filename):
                return True
            frame = frame.f_back
        return False
    def watching(found):
        def watch(frame, event, argument):
            code = frame.f_code
            if event == "call" and code.co_filename.startswith(home) and not code.co_filename.endswith("_guard.py"):
                found(frame, f"{code.co_filename.removeprefix(home)}:{code.co_firstlineno}")
        return watch
    def in_fork(work):
        ours, theirs = os.pipe()
        if not (pid := os.fork()):
            try:
                os.write(theirs, json.dumps(work()).encode())
            finally:
                os._exit(0)
        os.close(theirs)
        with open(ours) as answer:
            text = answer.read()
        os.waitpid(pid, 0)
        return json.loads(text or '"crashed"')
    def places(program):
        seen = {}
        sys.setprofile(watching(lambda frame, place: seen.setdefault(place, is_behind_a_guard(frame.f_back))))
        program()
        return seen
    def trial(program, chosen, disturb):
        def found(frame, place):
            if place == chosen:
                sys.setprofile(None)
                disturb()
        sys.setprofile(watching(found))
        try:
            outcome = program()
        except BaseException as error:
            outcome = type(error).__name__
        sys.setprofile(None)
        if outcome in ("TimeoutError", "KeyboardInterrupt") and tb_itt._core.session.current:
            # It came as the `with` was being left. Python's exit does this.
            tb_itt._core.session.current.close()
        return [outcome, torch.autograd._profiler_enabled(), sys.gettrace() is not None]
    def trials(disturb, most):
        outcomes = {}
        for program in (lambda: training(True), launched):
            seen = in_fork(lambda: places(program))
            guarded = sorted(place for place in seen if seen[place])
            for place in random.Random(0).sample(guarded, min(most, len(guarded))):
                outcomes[f"{program.__name__} {place}"] = in_fork(lambda: trial(program, place, disturb))
        return outcomes
    expected = training()
"""
# Of about 250 for each of the two programs. Set the variable to more than that to try them all.
MOST = int(os.environ.get("GUARD_TRIALS", 15))


@pytest.mark.parametrize("route", ROUTES)
def test_an_error_of_ours_never_reaches_the_program(with_torch, route):
    result = with_torch(f"""{TRIALS}
    {ROUTES[route]}
    report([expected, trials(lambda: 1 / 0, {MOST})])
    """)
    expected, outcomes = result.reported
    assert len(outcomes) >= 2 * min(MOST, 100)
    assert {
        place: outcome for place, outcome in outcomes.items() if outcome != [expected, False, False]
    } == {}


@pytest.mark.parametrize("route", ROUTES)
def test_what_a_signal_handler_raises_passes_through_and_leaves_no_profiler(with_torch, route):
    result = with_torch(f"""{TRIALS}
    {ROUTES[route]}
    def time_out(*_):
        raise TimeoutError
    signal.signal(signal.SIGALRM, time_out)
    report(trials(lambda: signal.raise_signal(signal.SIGALRM), {MOST}))
    """)
    wanted = ["TimeoutError", False, False]
    assert {place: outcome for place, outcome in result.reported.items() if outcome != wanted} == {}


# A handler runs as a function is entered or a builtin returns. Here that is in one of a run of light steps.
LIGHT_TRIALS = """
    from tb_itt._core import reminder, session
    reminder.Reminder._remind = lambda _: None  # It would add places to some trials.
    def light(is_launched, has_loader, watch):
        torch.manual_seed(0)
        model = nn.Sequential(nn.Linear(4, 4))
        optimizer, options = torch.optim.SGD(model.parameters(), 0.1), dict(every=1000, sample_hz=0, describe=False)
        rows = torch.ones(200, 4)
        batches = torch.utils.data.DataLoader(rows, 2) if has_loader else range(100)
        os.environ["TB_ITT_RUN"] = json.dumps({"run": os.path.abspath("run"), "options": options})
        prof = boot.boot() if is_launched else tb_itt.profile("run", model=model, **options).__enter__()
        errors, losses, steps = [], [], iter(batches if is_launched else prof.steps(batches))
        # With an integer here and none in the trials' loops around it, inferred steps would never be light.
        for number in [f"{number:02}" for number in range(100)]:
            # A profile function changes where frames stand, and that must be learnt first.
            sys.setprofile(watch if number == "90" else (lambda *event: None) if "80" <= number < "90" else None)
            try:
                next(steps, None)
                losses.append(train(model, optimizer, rows[:2]))
            except Exception as error:
                errors.append(type(error).__name__)
        is_recording = session.current is not None
        is_recording and session.current.close()
        return dict(errors=errors, losses=losses, is_recording=is_recording)
    def light_trials(disturb, is_place):
        outcomes = {}
        for kind in ((False, True), (False, False), (True, True), (True, False)):
            def at(chosen):
                seen = []
                def watch(frame, event, argument):
                    name = frame.f_code.co_filename
                    if name.startswith(home) and is_place(frame, event):
                        seen.append(f"{kind} {len(seen)} {os.path.basename(name)}:{frame.f_lineno} {event}")
                        seen[-1] == chosen and disturb()
                return [light(*kind, watch), seen]
            undisturbed, seen = in_fork(lambda: at(None))
            assert seen and not [place for place in seen if "session.py" in place or "stepper.py" in place], seen
            for chosen in random.Random(0).sample(seen, min(MOST, len(seen))):
                outcome, seen = in_fork(lambda: at(chosen))
                assert chosen in seen
                outcomes[chosen] = outcome | {"losses": outcome["losses"] == undisturbed["losses"]}
        return outcomes
"""


def test_an_error_of_ours_in_a_light_step_never_reaches_the_program(with_torch):
    result = with_torch(f"""{TRIALS}{LIGHT_TRIALS}
    MOST = {MOST // 3}
    def is_place(frame, event):
        return event in ("call", "c_call") and is_behind_a_guard(frame.f_back if event == "call" else frame)
    report(light_trials(lambda: 1 / 0, is_place))
    """)
    assert len(result.reported) >= min(MOST, 30)
    assert {place: own for place, own in result.reported.items() if own["errors"] or not own["losses"]} == {}


def test_a_signal_in_a_light_step_reaches_the_program_and_the_recording_goes_on(with_torch):
    result = with_torch(f"""{TRIALS}{LIGHT_TRIALS}
    MOST = {MOST // 3}
    def time_out(*_):
        raise TimeoutError
    signal.signal(signal.SIGALRM, time_out)
    def is_place(frame, event):
        return event in ("call", "c_return")
    report(light_trials(lambda: signal.raise_signal(signal.SIGALRM), is_place))
    """)
    assert len(result.reported) >= min(MOST, 30)
    outcomes = {place: [own["errors"], own["is_recording"]] for place, own in result.reported.items()}
    assert {place: own for place, own in outcomes.items() if own != [["TimeoutError"], True]} == {}


def test_ctrl_c_is_not_lost_as_a_loop_is_left(tmp_path):
    program = """
        import torch, tb_itt
        tb_itt._launch.inference.InferredSteps._loop_left = lambda *_: signal.raise_signal(signal.SIGINT)
        try:
            for batch in torch.utils.data.DataLoader(torch.ones(4, 2)):
                break
            report("went on")
        except KeyboardInterrupt:
            report("interrupted")
    """
    assert launch(tmp_path, program).stdout == '"interrupted"\n'


def test_a_part_that_fails_is_named_and_the_others_go_on(with_torch):
    result = with_torch("""
        tb_itt._torch.describer.ShapeDigest = lambda *_: 1 / 0
        model = cnn()
        with tb_itt.profile("run", model=model) as prof:
            for batch in prof.steps(images):
                model(batch)
    """)
    [warning] = result.warnings
    assert "stopped recording shapes" in warning and "ZeroDivisionError" in warning
    assert result.codes == {"stopped-shapes"}
    assert len(result.steps) == result.count("aten::conv2d") == result.count("0.0") == 4


def test_ctrl_c_in_a_described_step_leaves_torch_as_it_was(with_torch):
    result = with_torch("""
        try:
            with tb_itt.profile("run") as prof, prof.step():
                one.cos()
                signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            with torch.profiler.profile() as theirs:
                one.sin()
        report([[event.name for event in theirs.events()], sys.gettrace() is None])
    """)
    assert result.reported == [["aten::sin"], True]
    assert result.count("aten::cos") == 1


@pytest.mark.parametrize("route", ROUTES)
def test_a_capture_that_is_cut_short_ends_only_the_recording(with_torch, route):
    result = with_torch(f"""
        import faulthandler, glob
        {ROUTES[route]}
        with tb_itt.profile("run") as prof:
            faulthandler.enable()
            for number in prof.steps(range(6)):
                for _ in range(300):
                    one.cos()
                if number == 2:
                    for ending in ("tasks", "side", "samples", "control"):
                        for path in glob.glob(f"run/plugins/itt/*/*{{ending}}"):
                            os.truncate(path, 0)
        report("trained")
    """)
    assert result.reported == "trained"
    assert route == "no collector" or any("cut the capture's files short" in line for line in result.warnings)


def test_a_bus_error_of_the_programs_own_still_ends_it(with_torch):
    with_torch(
        """
        import mmap
        with tb_itt.profile("run") as prof, prof.step(), open("data", "w+b") as file:
            file.truncate(4096)
            mapped = mmap.mmap(file.fileno(), 4096)
            file.truncate(0)
            mapped[0]
        """,
        status=-signal.SIGBUS,
    )
