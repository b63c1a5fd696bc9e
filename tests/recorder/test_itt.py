"""The collector, as programs that call ITT themselves see it."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.frameworks.model import launch

PROGRAM = "import tb_itt\nwith tb_itt.profile('run') as prof: report(list(prof.steps([1, 2])))"


def package_folder(name):
    return Path(importlib.util.find_spec(name).origin).parent


def test_frames_markers_and_counters_from_c(with_torch, tmp_path):
    torch, source = package_folder("torch"), Path(__file__).with_name("itt_caller.c")
    linking = [f"-L{torch / 'lib'}", "-ltorch_cpu"]
    command = ["cc", "-shared", "-fPIC", f"-I{torch / 'include'}", source, *linking, "-o", "caller.so"]
    subprocess.run(command, cwd=tmp_path, check=True)
    result = with_torch("""
        import ctypes
        with tb_itt.profile("run"):
            ctypes.CDLL("./caller.so").call_itt()
    """)
    assert list(result.slices.query("domain == 'game'").name) == ["frame", "physics", "collision"]
    assert list(result.named("collision").duration_ns) == [0]
    counters = {counter.name: list(counter.value) for counter in result.recording.counters}
    assert counters.items() >= {"game: enemies": [5, 4], "game: heat": [36.5]}.items()
    assert result.codes == {"itt-calls-ignored"}


def test_overlapped_tasks_events_and_thread_names(fresh):
    result = fresh("""
        import tb_itt, ittapi
        with tb_itt.profile("run"):
            ittapi.thread_set_name("conductor")
            first, second = (ittapi.overlapped_task(name, domain="mine") for name in ("first", "second"))
            first.begin(), second.begin(), first.end()
            with ittapi.task("nested", domain="mine"), ittapi.event("event"): pass
            elsewhere = threading.Thread(target=second.end)
            elsewhere.start(), elsewhere.join()
            ittapi.event("tick").begin()
            ittapi.overlapped_task("endless", domain="mine").begin()
    """)
    first, second, nested, event, tick, _ = result.slices.itertuples()
    assert list(result.slices.name) == ["first", "second", "nested", "event", "tick", "endless"]
    assert first.start_ns < second.start_ns < first.end_ns < event.end_ns < nested.end_ns < second.end_ns
    assert tick.duration_ns == 0
    lane, overlapping = result.recording.tracks
    assert lane.name == "conductor"
    assert overlapping.slices.unfinished.sum() == 1


def test_pausing_inside_a_task_keeps_its_end(fresh):
    result = fresh("""
        import tb_itt, ittapi
        with tb_itt.profile("run"):
            with tb_itt.scope("before"):
                ittapi.pause()
            with tb_itt.scope("during"):
                ittapi.resume()
            with tb_itt.scope("after"): pass
    """)
    assert result.slices[["name", "depth"]].to_numpy().tolist() == [["before", 0], ["after", 0]]
    assert result.codes == {"paused"}


def test_the_collector_does_nothing_without_a_profile(with_torch):
    result = with_torch("""
        with torch.autograd.profiler.emit_itt(), tb_itt.scope("unseen"):
            cnn()(images[0])
        report([line for line in open("/proc/self/maps") if ".tasks" in line or "/control" in line])
    """)
    assert result.reported == []
    assert sorted(path.name for path in result.folder.iterdir()) == ["program.py", "stderr", "stdout"]


def test_another_collector_is_left_alone_and_gets_the_same_tasks(fresh, tmp_path):
    # A renamed copy of ours stands in for VTune's.
    other = shutil.copy(package_folder("tb_itt") / "libtb_itt_collector.so", tmp_path / "libother.so")
    (tmp_path / "theirs").mkdir()
    result = fresh(
        """
        import ctypes, tb_itt, torch
        other = ctypes.CDLL(os.environ["INTEL_LIBITTNOTIFY64"])
        other.tbitt_open(b"theirs", ctypes.c_uint64(1 << 20)), other.tbitt_set_detail(1)
        model = torch.nn.ReLU()
        with tb_itt.profile("run", model=model) as prof, prof.epoch(3):
            for batch in prof.steps([torch.ones(1)]):
                with tb_itt.scope("work"):
                    model(batch)
        report(os.environ["INTEL_LIBITTNOTIFY64"])
        """,
        INTEL_LIBITTNOTIFY64=str(other),
    )
    assert result.reported == str(other)
    assert not result.run.exists()
    labels = (tmp_path / "theirs" / "labels").read_text()
    for name in "epoch_3", "train_data_wait", "train_step", "work", "ReLU", "aten::relu":
        assert f'"{name}"' in labels


def test_a_collector_that_does_not_exist_is_named(fresh):
    result = fresh(PROGRAM, INTEL_LIBITTNOTIFY64="/no/such/collector.so")
    assert result.reported == [1, 2]
    assert "/no/such/collector.so, which does not exist" in result.warnings[0]


def test_importing_torch_first_is_told_at_once_with_the_remedy(fresh):
    result = fresh("""
        import torch, tb_itt
        with tb_itt.profile("run") as prof:
            print("training", file=sys.stderr)
            with prof.step():
                torch.ones(1)
    """)
    warning, _, _ = result.stderr.partition("training")
    assert "import tb_itt" in warning and "tb-itt run" in warning
    assert len(result.warnings) == len(result.steps) == 1
    assert "late-import" in result.codes


@pytest.mark.parametrize(
    ("variables", "calls"),
    [({}, ["resume", "pause"]), ({"RANK": "1", "WORLD_SIZE": "2"}, ["resume"])],
    ids=["alone", "a rank"],
)
def test_another_collector_is_paused_only_by_a_process_that_trains_alone(fresh, variables, calls):
    program = """
        import ittapi, tb_itt
        calls = []
        ittapi.pause, ittapi.resume = lambda: calls.append("pause"), lambda: calls.append("resume")
        with tb_itt.profile("run"):
            if not (pid := os.fork()):
                tb_itt._core.session.current.close()
                os._exit(len(calls))
        report([calls, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])])
    """
    assert fresh(program, INTEL_LIBITTNOTIFY64="libother.so", **variables).reported == [calls, 1]


def test_the_launcher_resumes_another_collector_for_a_program_without_torch(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "ittapi.py").write_text(
        "Domain = StringHandle = str\ndef resume(): print('resumed')"
    )
    result = launch(
        tmp_path, "print('ran')", INTEL_LIBITTNOTIFY64="libother.so", PYTHONPATH=str(tmp_path / "site")
    )
    assert result.stdout.split() == ["resumed", "ran"]
