"""DDP over gloo, with two ranks on 127.0.0.1."""

import shutil
import socket
import subprocess
import sys

import pytest

import tb_itt_plugin
from tb_itt_plugin.analysis.advice import advice
from tb_itt_plugin.analysis.steps.ranks import rank_balance
from tb_itt_plugin.runs.paths import open_selection
from tests.frameworks.model import IMPORT, MARKED_LOOP, MODEL, PLAIN_LOOP, launch, step_counts
from tests.recorder.journals import rewrite_journal
from tests.recorder.programs import environment, write_program

DDP = """
    import torch.distributed as dist
    rank = int(os.environ["RANK"])
    dist.init_process_group("gloo", init_method="file://" + os.path.abspath("meeting"), rank=rank, world_size=2)
    train_loader = loader(10)
    class Late(nn.Module):
        def forward(self, rows):
            time.sleep(0.1 * (rank == LATE_RANK))
            return rows
    model.add_module("late", Late())
    model = nn.parallel.DistributedDataParallel(model)
"""
END = "\n    dist.barrier(); dist.destroy_process_group()"
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


def program(late_rank, loop):
    return f"{MODEL}\n    LATE_RANK = {late_rank}{DDP}{loop}{END}"


def train_ranks(folder, text):
    """As torchrun starts them."""
    command = write_program(folder, IMPORT + text)
    shared = {"WORLD_SIZE": "2", "TORCHELASTIC_RUN_ID": "one", "MASTER_ADDR": "127.0.0.1", **LOOPBACK}
    ranks = [subprocess.Popen(command, cwd=folder, env=environment(RANK=rank, **shared)) for rank in "01"]
    assert [rank.wait() for rank in ranks] == [0, 0]
    return folder / "run"


@pytest.fixture(scope="module")
def delayed(tmp_path_factory):
    return train_ranks(tmp_path_factory.mktemp("ddp"), program(1, MARKED_LOOP))


def test_a_delay_on_one_rank_names_that_rank_and_the_module(delayed):
    selection = open_selection(delayed)
    balance = rank_balance(selection)

    assert (balance.straggler.rank, balance.straggler.waiting_rank) == (1, 0)
    assert balance.straggler.late_s == pytest.approx(0.1, rel=0.3)
    assert "late" in balance.straggler.text.partition("more on")[2]
    assert balance.ranks[0].waiting_s > 0.07 > balance.ranks[1].waiting_s
    assert "straggler" in [finding.code for finding in advice(selection)]
    assert step_counts(f"{delayed}@rank=1")[1, "train"] == 10


def test_even_ranks_have_no_straggler(tmp_path):
    even = program('int(os.environ["RANK"])', MARKED_LOOP)
    assert rank_balance(open_selection(train_ranks(tmp_path, even))).straggler is None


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

    expected = {(0, "train"): 10, (0, "test"): 2, (1, "train"): 10, (1, "test"): 2}
    assert [step_counts(f"{result.run}@rank={rank}") for rank in (0, 1)] == [expected] * 2
    assert rank_balance(open_selection(result.run)).straggler.rank == 0
