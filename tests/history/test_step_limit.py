import sys
import textwrap
import uuid
from pathlib import Path

import pytest

from tb_itt_plugin.runs.paths import open_selection
from tests.frameworks.model import MODEL, launch

MARKED = """
import atexit, tb_itt
atexit.register(print, "handler")
log = open("log", "w")
def train(prof, phase="train"):
    for epoch in prof.epochs(10**6):
        for batch in prof.steps(range(3), phase):
            log.write("step ")
"""
ENDLESS = """
with tb_itt.profile("run") as prof:
    train(prof)
"""
PROGRAMS = {
    "catches and retries": """
        while True:
            try:
                with tb_itt.profile("run") as prof:
                    train(prof)
            except BaseException:
                pass
    """,
    "catches and waits": """
        tb_itt._launch.ending.CLEAN_UP_S = 0.5
        with tb_itt.profile("run") as prof:
            try:
                train(prof)
            except BaseException:
                threading.Event().wait()
    """,
    "turns it into a failure": """
        try:
            with tb_itt.profile("run") as prof:
                train(prof)
        except BaseException:
            sys.exit(1)
    """,
    "misses its result": """
        try:
            with tb_itt.profile("run") as prof:
                train(prof)
            accuracy = 1
        finally:
            print(accuracy)
    """,
    "has a thread that stays": "threading.Thread(target=threading.Event().wait).start()" + ENDLESS,
    "steps on another thread": """
        with tb_itt.profile("run") as prof:
            threading.Thread(target=train, args=[prof]).start()
            threading.Event().wait()
    """,
    "outlives its main thread": """
        def work():
            threading.main_thread().join()
            with tb_itt.profile("run") as prof:
                train(prof, "finetune")
        threading.Thread(target=work).start()
    """,
    "ends its steps in finalizers": """
        with tb_itt.profile("run") as prof:
            while True:
                for batch in prof.steps(range(9)):
                    log.write("step ")
                    break
    """,
    "serves, and then waits": """
        with tb_itt.profile("run") as prof:
            for request in range(5):
                with prof.step("request"):
                    log.write("step ")
            threading.Event().wait()
    """,
}
LOSSES = {"killed", "unfinished-tasks", "several-launches"}


def limited(folder, program, *, steps=5, **how):
    """Also checks that it leaves a whole capture, no process and no traceback."""
    mark = uuid.uuid4().hex
    done = launch(folder, program, "--steps", str(steps), "--sample-hz", "0", LAUNCH_MARK=mark, **how)
    assert "Traceback" not in done.stderr
    assert not [path for path in Path("/proc").glob("[0-9]*") if has_mark(path, mark)]
    assert not {notice.code for notice in open_selection(done.run).run.notices} & LOSSES
    return done


def has_mark(process, mark):
    try:
        # multiprocessing's helper leaves by itself, a moment after its parent.
        is_helper = b"resource_tracker" in (process / "cmdline").read_bytes()
        return not is_helper and mark.encode() in (process / "environ").read_bytes()
    except OSError:
        return False


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_ends_after_its_steps_with_all_written(tmp_path, name):
    done = limited(tmp_path, MARKED + textwrap.dedent(PROGRAMS[name]))
    assert (len(done.steps), done.stdout, (tmp_path / "log").read_text()) == (5, "handler\n", "step " * 5)
    assert ("NameError" in done.stderr) == (name == "misses its result")


def test_a_shell_script_goes_no_further(tmp_path):
    script = f"trap 'echo trap' EXIT; {sys.executable} program.py | cat; echo next; sleep 600"
    done = limited(tmp_path, MARKED + ENDLESS, command=["bash", "-c", script])
    assert (len(done.steps), sorted(done.stdout.split()), done.stderr) == (5, ["handler", "trap"], "")


def test_a_program_that_ends_sooner_keeps_its_status_and_is_told_of(tmp_path):
    done = launch(tmp_path, "sys.exit(3)", "--steps", "5", status=3)
    assert "ended before it had made the 5 training steps" in done.stderr


def test_a_failure_in_the_last_step_is_not_hidden(tmp_path):
    program = """
        import tb_itt
        with tb_itt.profile("run") as prof:
            try:
                for batch in prof.steps(range(9)):
                    assert batch < 4
            finally:
                with prof.step("test"):
                    pass
    """
    assert "AssertionError" in launch(tmp_path, program, "--steps", "5", status=1).stderr


def test_a_limit_below_one_is_refused(tmp_path):
    assert "at least 1" in launch(tmp_path, "", "--steps", "0", status=2).stderr


def test_inferred_training_steps_count_in_each_rank_and_workers_end_too(tmp_path):
    program = """
    import torch.distributed as dist, torch.multiprocessing as mp
    def work(rank):
        dist.init_process_group("gloo", init_method="file://" + os.path.abspath("meeting"), rank=rank, world_size=2)
        ddp = nn.parallel.DistributedDataParallel(model)
        optimizer = torch.optim.SGD(ddp.parameters(), 0.01)
        data = DataLoader(train_loader.dataset, 8, shuffle=True, num_workers=1, persistent_workers=True)
        for batch in data:
            batch[0].mean()
        try:
            while True:
                for images, labels in data:
                    nn.functional.cross_entropy(ddp(images), labels).backward()
                    optimizer.step()
                with torch.no_grad():
                    for images, labels in test_loader:
                        model(images)
        finally:
            open(f"finally-{rank}", "w")
    mp.start_processes(work, nprocs=2, start_method="fork")
    torch.load("a checkpoint that was never written")
    """
    done = limited(tmp_path, MODEL + program, steps=6, GLOO_SOCKET_IFNAME="lo")
    assert done.steps.query("phase == 'train'").groupby("rank").size().to_dict() == {0: 6, 1: 6}
    assert sorted(path.name for path in tmp_path.glob("finally-*")) == ["finally-0", "finally-1"]
    assert "clean-up" not in done.stderr


def test_a_limit_among_steps_that_are_cut_from_memory_leaves_a_whole_capture(tmp_path):
    program = """
import torch, tb_itt._launch.ending
tb_itt._launch.ending._LAST_RESORT_S = 5
model, loader = torch.nn.Linear(2, 2), torch.utils.data.DataLoader(torch.ones(12, 2))
for epoch in range(10**6):
    for batch in loader:
        model(batch).sum().backward()
"""
    done = launch(tmp_path, program, "--steps", "88", "--every", "1000", "--sample-hz", "0")
    assert len(done.steps) == 88
    assert not {notice.code for notice in open_selection(done.run).run.notices} & LOSSES
