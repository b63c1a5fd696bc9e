"""DDP over gloo, with two ranks on 127.0.0.1."""

import shutil
import socket
import sys

import pytest

import tb_itt_plugin
from tb_itt_plugin.analysis.advice import advice
from tb_itt_plugin.analysis.steps.ranks import rank_balance
from tb_itt_plugin.runs.paths import open_selection
from tests.frameworks.model import MARKED_LOOP, PLAIN_LOOP, launch, step_counts
from tests.frameworks.ranks import LOOPBACK, program, train_ranks
from tests.recorder.journals import rewrite_journal

STEPS = {(0, "train"): 10, (0, "test"): 2, (1, "train"): 10, (1, "test"): 2}


@pytest.fixture
def delayed(fixed_recording):
    return fixed_recording("late-rank")


def expect_the_sleep_and_the_collectives(run, late_rank):
    """Which rank arrives last in a live run depends on the machine's load too, so that is not asked."""
    balance = rank_balance(open_selection(run))
    assert [times.rank for times in balance.ranks] == [0, 1]
    assert all(times.communication_s > 0 for times in balance.ranks)
    assert balance.ranks[late_rank].compute_s >= 0.1


def test_two_ranks_make_one_run(tmp_path):
    run = train_ranks(tmp_path, program(1, MARKED_LOOP))

    assert [step_counts(f"{run}@rank={rank}") for rank in (0, 1)] == [STEPS] * 2
    expect_the_sleep_and_the_collectives(run, 1)


def test_a_delay_on_one_rank_names_that_rank_and_the_module(delayed):
    selection = open_selection(delayed)
    balance = rank_balance(selection)

    assert (balance.straggler.rank, balance.straggler.waiting_rank) == (1, 0)
    assert balance.straggler.late_s == pytest.approx(0.1, rel=0.3)
    assert "late" in balance.straggler.text.partition("more on")[2]
    assert balance.ranks[0].waiting_s > 0.07 > balance.ranks[1].waiting_s
    assert "straggler" in [finding.code for finding in advice(selection)]
    assert step_counts(f"{delayed}@rank=1")[1, "train"] == 10


def test_even_ranks_have_no_straggler(fixed_recording):
    balance = rank_balance(open_selection(fixed_recording("even-ranks")))
    assert (len(balance.ranks), balance.straggler) == (2, None)


def test_a_host_whose_clock_is_wrong_is_aligned(delayed, tmp_path):
    def move_to_another_host(entry):
        if entry["type"] == "start" and entry["rank"] == 1:
            return entry | {"unix_ns": entry["unix_ns"] + 90 * 10**9, "process_space": "elsewhere:1"}
        return entry

    def lag_s(run):
        starts = tb_itt_plugin.load(run).steps().groupby("rank").start_s.min()
        return starts[1] - starts[0]

    skewed = shutil.copytree(delayed, tmp_path / "run")
    for journal in skewed.rglob("journal"):
        rewrite_journal(journal, move_to_another_host)

    assert lag_s(skewed) == pytest.approx(lag_s(delayed), abs=0.02)
    assert "clocks-aligned" in [notice.code for notice in open_selection(skewed).run.notices]


def test_ranks_on_two_hosts_with_disks_and_clocks_of_their_own_make_one_run(tmp_path):
    """The second process stands in for a host: it has another name, boot and folder, and its clock is 90 s ahead."""
    second_host = """
    if rank == 1:
        import platform, tb_itt._capture.machine
        platform.node, tb_itt._capture.machine.process_space = lambda: "second", lambda: "another boot:1"
        time.time_ns = lambda true_ns=time.time_ns: true_ns() + 90 * 10**9
        os.mkdir("second")
        os.chdir("second")
    """.rstrip()
    run = train_ranks(tmp_path, program(1, second_host + MARKED_LOOP), LOCAL_WORLD_SIZE="1")
    shutil.copytree(tmp_path / "second/run", run, dirs_exist_ok=True)

    opened = open_selection(run).run
    assert (len(opened.launches), len({machine.host for machine in opened.machines})) == (1, 2)
    assert [step_counts(f"{run}@rank={rank}") for rank in (0, 1)] == [STEPS] * 2
    expect_the_sleep_and_the_collectives(run, 1)
    # The ranks meet in every training step, so on one clock each pair of steps overlaps.
    steps = tb_itt_plugin.load(f"{run}@phase=train").steps().eval("end_s = start_s + total_s").groupby("step")
    assert (steps.start_s.max() < steps.end_s.min()).mean() > 0.5


def test_the_launcher_records_each_rank_of_torchrun(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Left to itself, torchrun's store listens on every interface.
    (tmp_path / "torchrun.py").write_text(
        "import functools, socket, torch.distributed as dist\n"
        "from torch.distributed import run\n"
        "from torch.distributed.elastic.rendezvous import static_tcp_rendezvous as meeting\n"
        f"own = socket.create_server(('127.0.0.1', {port})).detach()\n"
        "meeting.TCPStore = functools.partial(dist.TCPStore, master_listen_fd=own)\n"
        "run.main()"
    )
    flags = [
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
        "--local-addr=127.0.0.1",
    ]
    command = [sys.executable, "torchrun.py", *flags, "program.py"]
    result = launch(tmp_path, program(0, PLAIN_LOOP), command=command, **LOOPBACK)

    assert [step_counts(f"{result.run}@rank={rank}") for rank in (0, 1)] == [STEPS] * 2
    expect_the_sleep_and_the_collectives(result.run, 0)
