"""Records Hugging Face's `Trainer.train`."""

import os
import socket
from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from tb_itt._framework_steps import FrameworkSteps, Logdir, fellow_callbacks
from tb_itt._torch import modules
from tb_itt._torch.models.contents import uncompiled

__all__ = ["IttCallback"]


class IttCallback(TrainerCallback):  # type: ignore[misc]
    """A training step is an optimizer step, as in `global_step`, with all the batches that it accumulates.

    Args:
        logdir: The run's folder. By default, that of the trainer's TensorBoard logs.
        profile_options: Those of `tb_itt.profile`.
    """

    def __init__(self, logdir: Logdir = None, **profile_options: Any) -> None:
        self._steps = FrameworkSteps(logdir, profile_options)

    def on_train_begin(self, args: Any, state: Any, control: Any, model: Any = None, **kwargs: Any) -> None:
        self._steps.open(lambda: _tensorboard_folder(args, fellow_callbacks(self)), model)
        if modules.active and self._steps.session:
            modules.active.follower = _Evaluation(self._steps, modules.active)

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._steps.close()

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        # The epoch stays open past `on_epoch_end`, since its evaluation follows that.
        self._steps.begin_epoch(int((state.epoch or 0) + 1e-9), state.num_train_epochs - 1)

    def on_step_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._steps.begin_step("train")

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._steps.expect("eval" if control.should_evaluate else "train")

    on_epoch_end = on_step_end

    def on_prediction_step(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._steps.end_step()

    def on_evaluate(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._steps.expect("train")


class _Evaluation:
    """The trainer announces only the end of an evaluation step, so the model's call begins it."""

    def __init__(self, steps: FrameworkSteps, tasks: modules.ModuleTasks) -> None:
        self._steps, self._tasks = steps, tasks

    def model_called(self, module: Any) -> None:
        if not self._steps.step:
            self._steps.guard.call(self._begin_step, module)

    def model_returned(self) -> None:
        pass

    def _begin_step(self, module: Any) -> None:
        if (self._tasks.knows(module) or self._tasks.knows(uncompiled(module))) and not module.training:
            self._steps.begin_step("eval")


def _tensorboard_folder(args: Any, callbacks: list[Any]) -> Path:
    named = os.environ.get("TENSORBOARD_LOGGING_DIR") or getattr(args, "logging_dir", None)
    # All ranks must agree. Version 4's default has each one's own time and host in it, and in version 5
    # TensorBoard's callback chooses a folder on rank 0 only.
    if (
        named
        and args.world_size > 1
        and Path(named).match(f"runs/???[0-9][0-9]_??-??-??_{socket.gethostname()}")
    ):
        named = None
    if not named and args.world_size == 1:
        named = next(filter(None, (getattr(callback, "logging_dir", None) for callback in callbacks)), None)
    return Path(named) if named else Path(args.output_dir, "runs", "itt")
