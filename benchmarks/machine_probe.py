"""How well the probe foretells a program's speed, how much the program moves it, and what watching costs.

Each call adds rounds to the folder, and scores all that are there.
"""

import tb_itt  # isort: skip

import argparse
import itertools
import multiprocessing
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torch._dynamo  # The first optimizer would import it in every child.
from torch import nn

RUN_S = 2


def _training(model: nn.Module, *shape: int) -> Callable[[], object]:
    optimizer, batch = torch.optim.Adam(model.parameters()), torch.randn(shape)
    return lambda: (optimizer.zero_grad(), model(batch).square().mean().backward(), optimizer.step())


def _mlp(width: int = 512, depth: int = 2, rows: int = 128) -> Callable[[], object]:
    layers = [layer for _ in range(depth) for layer in (nn.Linear(width, width), nn.Tanh())]
    return _training(nn.Sequential(*layers), rows, width)


def _cnn() -> Callable[[], object]:
    layers = nn.Conv2d(3, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.Conv2d(32, 32, 3)
    return _training(nn.Sequential(*layers), 8, 3, 32, 32)


def _sleepy() -> Callable[[], object]:
    step = _mlp()

    def step_and_sleep() -> None:
        step()
        time.sleep(0.01)

    return step_and_sleep


def _streaming() -> Callable[[], object]:
    large = torch.ones(30_000_000)
    return lambda: large.add_(1)


# Each with its number of threads.
PROGRAMS: dict[str, tuple[int, Callable[[], Callable[[], object]]]] = {
    "MLP": (1, _mlp),
    "Tiny ops": (1, lambda: _mlp(32, 8, 16)),
    "CNN": (1, _cnn),
    "MLP on two threads": (2, _mlp),
    "MLP and 10 ms of sleep": (1, _sleepy),
    "Streaming 120 MB": (1, _streaming),
}


def _watching_s() -> float:
    [tid] = [
        own.parent.name for own in Path("/proc/self/task").glob("*/comm") if "machine" in own.read_text()
    ]
    return time.clock_gettime(~int(tid) << 3 | 6)  # Linux's ID for a thread's CPU clock.


def _record(name: str, run: Path) -> None:
    threads, make = PROGRAMS[name]
    torch.set_num_threads(threads)
    step = make()
    step()
    with tb_itt.profile(run, describe=False) as profile:
        time.sleep(0.02)
        start_s, spent_s = time.monotonic(), _watching_s()
        for _ in profile.steps(iter(lambda: time.monotonic() < start_s + RUN_S, False), "train"):
            step()
        (run / "cost").write_text(str((_watching_s() - spent_s) / RUN_S))


def _figures(run: Path) -> dict[str, object]:
    # The viewer starts threads, which must not be there when a child is forked.
    from tb_itt_plugin.runs.paths import open_selection
    from tb_itt_plugin.runs.steps import StepTimes, selected_steps
    from tb_itt_plugin.runs.steps.machine_load import load_during

    selection = open_selection(str(run), lambda _: None)
    steps = selected_steps(selection, StepTimes)
    load = load_during(selection.run, steps)
    return {
        "program": run.parent.name,
        "step": np.log(steps["total_s"][5:].mean()),
        "probe": np.log(load["probe_s"][5:].mean()),
        "stolen": load["stolen_share"][5:].mean(),
        "own": load["own_cores"].mean(),
        "other": load["other_cores"].mean(),
        "cost": float((run / "cost").read_text()),
    }


def _between_runs(logs: pd.Series) -> str:
    """The median and the 95th percentile of the ratio between two runs."""
    differences = [abs(first - second) for first, second in itertools.combinations(logs.dropna(), 2)]
    return " / ".join(f"{own:.0%}" for own in np.expm1(np.percentile(differences, [50, 95])))


def _score(folder: Path) -> None:
    runs = pd.DataFrame([_figures(cost.parent) for cost in folder.glob("*/*/cost")])
    usual = runs.probe[runs.program == "MLP"].mean()
    print("| Program | Runs | Two runs differ by | Less the probe | And less stolen time ", end="")
    print("| Correlation | Slope ", end="")
    print("| Probe, against MLP's | Own CPUs | Other CPUs | Cost |\n" + "|---" * 11 + "|")
    for name in PROGRAMS:
        own = runs[runs.program == name]
        cells = (
            *(name, len(own), _between_runs(own.step), _between_runs(own.step - own.probe)),
            _between_runs(own.step - own.probe + np.log1p(-own.stolen)),
            *(f"{own.step.corr(own.probe):.2f}", f"{np.polyfit(own.probe, own.step, 1)[0]:.2f}"),
            f"{np.expm1(own.probe.mean() - usual):+.0%} ± {own.probe.std() / np.sqrt(len(own)):.0%}",
            *(f"{own.own.mean():.2f}", f"{own.other.mean():.2f}", f"{own.cost.mean():.2%}"),
        )
        print("|", " | ".join(map(str, cells)), "|")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.machine_probe", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=12, help="of about 13 s each; 0 only scores")
    parser.add_argument("--no-score", action="store_true")
    args = parser.parse_args()
    for _, name in itertools.product(range(args.rounds), PROGRAMS):
        run = args.folder / name / str(time.time_ns())
        child = multiprocessing.get_context("fork").Process(target=_record, args=(name, run))
        child.start()
        child.join()
    if not args.no_score:
        _score(args.folder)


if __name__ == "__main__":
    main()
