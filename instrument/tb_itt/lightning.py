"""Records a Lightning `Trainer`."""

import importlib
import importlib.util
from typing import Any

from tb_itt._framework_steps import FrameworkSteps, Logdir

# Each of Lightning's two packages takes only its own callbacks, and either may be the one that the program uses.
_PACKAGES = [name for name in ("lightning", "pytorch_lightning") if importlib.util.find_spec(name)] or [
    "lightning"
]
_BASES = [importlib.import_module(name).Callback for name in _PACKAGES]

__all__ = ["IttCallback"]


class IttCallback(*_BASES):  # type: ignore[misc]
    """A step is a batch. The phases are train, val, test, predict and sanity_check.

    Args:
        logdir: The run's folder. By default, that of the trainer's logger.
        profile_options: Those of `tb_itt.profile`.
    """

    def __init__(self, logdir: Logdir = None, **profile_options: Any) -> None:
        self._steps = FrameworkSteps(logdir, profile_options)

    def setup(self, trainer: Any, pl_module: Any, stage: str) -> None:
        self._steps.open(lambda: trainer.log_dir or trainer.default_root_dir, pl_module)
        self._epoch: int | None = None

    def teardown(self, trainer: Any, pl_module: Any, stage: str) -> None:
        self._steps.close()

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        self._steps.close()

    def on_train_epoch_start(self, trainer: Any, pl_module: Any) -> None:
        self._epoch = trainer.current_epoch
        self._steps.begin_epoch(trainer.current_epoch, (trainer.max_epochs or 0) - 1)

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        self._steps.end_epoch()

    def on_train_batch_start(self, trainer: Any, pl_module: Any, batch: Any, batch_idx: int) -> None:
        # An epoch that is resumed halfway is not announced.
        if trainer.current_epoch != self._epoch:
            self.on_train_epoch_start(trainer, pl_module)
        self._steps.begin_step("train", batch)

    def on_validation_start(self, trainer: Any, pl_module: Any) -> None:
        self._steps.expect("sanity_check" if trainer.sanity_checking else "val")

    def on_test_start(self, trainer: Any, pl_module: Any) -> None:
        self._steps.expect("test")

    def on_predict_start(self, trainer: Any, pl_module: Any) -> None:
        self._steps.expect("predict")

    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        self._steps.expect("train")

    def _begin_batch(self, trainer: Any, pl_module: Any, batch: Any, *args: Any, **kwargs: Any) -> None:
        self._steps.begin_step(self._steps.next_phase, batch)

    def _end_batch(self, *args: Any, **kwargs: Any) -> None:
        self._steps.end_step()

    on_validation_batch_start = on_test_batch_start = on_predict_batch_start = _begin_batch
    on_train_batch_end = on_validation_batch_end = on_test_batch_end = on_predict_batch_end = _end_batch
