"""DDP over gloo, with two ranks on 127.0.0.1: `python -m tests.frameworks.ranks FOLDER NAME`, with a key of RUNS."""

import shutil
import sys
import tempfile
from pathlib import Path

from tests.frameworks.model import IMPORT, MARKED_LOOP, MODEL
from tests.recorder.programs import run_warm

# Which rank sleeps in each step. In the second, both do.
RUNS = {"late-rank": 1, "even-ranks": 'int(os.environ["RANK"])'}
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
TWO_RANKS = """
    os.environ.update({variables}, RANK="0")
    if first := os.fork():
        os.environ["RANK"] = "1"
        if second := os.fork():
            sys.exit(any([os.waitpid(pid, 0)[1] for pid in (first, second)]))
"""
END = "\n    dist.barrier(); dist.destroy_process_group()"
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


def program(late_rank, loop):
    return f"{MODEL}\n    LATE_RANK = {late_rank}{DDP}{loop}{END}"


def train_ranks(folder, text, **variables):
    """With the variables that torchrun gives them."""
    shared = {"WORLD_SIZE": "2", "TORCHELASTIC_RUN_ID": "one", "MASTER_ADDR": "127.0.0.1", **LOOPBACK}
    return run_warm(folder, TWO_RANKS.format(variables=shared | variables) + IMPORT + text).run


if __name__ == "__main__":
    folder, name = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        shutil.move(train_ranks(Path(scratch), program(RUNS[name], MARKED_LOOP)), Path(folder, name))
