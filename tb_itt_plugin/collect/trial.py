"""One small step for `tb-itt doctor` to look at, recorded into the folder that the argument names."""

import importlib.util
import sys

import tb_itt


def record_trial(run: str) -> None:
    with tb_itt.profile(run) as prof:
        if importlib.util.find_spec("torch") is None:
            with prof.step():
                return

        import torch

        with prof.step():
            # Large enough for torch to hand it to oneDNN.
            torch.conv2d(torch.ones(4, 8, 32, 32), torch.ones(8, 8, 3, 3))


if __name__ == "__main__":
    record_trial(sys.argv[1])
