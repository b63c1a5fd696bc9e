"""Records Keras 3's `fit`, `evaluate` and `predict`."""

import os
from typing import Any

import keras

from tb_itt._framework_steps import FrameworkSteps, Logdir, fellow_callbacks

__all__ = ["IttCallback"]


class IttCallback(keras.callbacks.Callback):  # type: ignore[misc]
    """The phases are train, test and predict. On TensorFlow, oneDNN's primitives stand in for ops.

    Args:
        logdir: The run's folder. By default, `logs`, as for Keras's own TensorBoard callback.
        profile_options: Those of `tb_itt.profile`.
    """

    def __init__(self, logdir: Logdir = None, **profile_options: Any) -> None:
        super().__init__()
        self._steps = FrameworkSteps(logdir, profile_options)
        self._is_fitting = False

    def on_train_begin(self, logs: Any = None) -> None:
        self._open()
        self._is_fitting = True

    def on_train_end(self, logs: Any = None) -> None:
        self._is_fitting = False
        self._steps.close()

    def on_test_begin(self, logs: Any = None) -> None:
        if not self._is_fitting:
            self._open()

    def on_test_end(self, logs: Any = None) -> None:
        if not self._is_fitting:
            self._steps.close()

    on_predict_begin, on_predict_end = on_test_begin, on_test_end

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._steps.begin_epoch(epoch, (self.params.get("epochs") or 0) - 1)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._steps.end_epoch()

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._steps.begin_step("train")

    def on_test_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._steps.begin_step("test")

    def on_predict_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._steps.begin_step("predict")

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._steps.end_step()

    on_test_batch_end = on_predict_batch_end = on_train_batch_end

    def _open(self) -> None:
        backend = keras.backend.backend()
        self._steps.open(self._tensorboard_folder, self.model if backend == "torch" else None)
        session = self._steps.session
        if backend == "tensorflow" and session:
            problem = session.guard_for("notes on TensorFlow").call(_primitives_notice)
            if problem:
                session.backend.notice(*problem)

    def _tensorboard_folder(self) -> str:
        others = fellow_callbacks(self)
        return next(
            (each.log_dir for each in others if isinstance(each, keras.callbacks.TensorBoard)), "logs"
        )


def _primitives_notice() -> tuple[str, str, str] | None:
    from tensorflow.python.util import _pywrap_util_port

    variable = next(
        (name for name in ("ONEDNN_ITT_TASK_LEVEL", "DNNL_ITT_TASK_LEVEL") if name in os.environ), ""
    )
    if not _pywrap_util_port.IsMklEnabled():
        remedy = "Set TF_ENABLE_ONEDNN_OPTS=1 before TensorFlow is imported."
        return (
            "onednn-off",
            f"TensorFlow is not using oneDNN, so steps have no primitives. {remedy}",
            "warning",
        )
    if os.environ.get(variable) == "0":
        return (
            "primitives-off",
            f"{variable}=0 turns oneDNN's tasks off, so steps have none. Unset it.",
            "warning",
        )
    if os.environ.get(variable) == "1":
        return None
    text = (
        "oneDNN repeats a primitive on each thread that works on it, and under TensorFlow those repeats count "
        "as calls. ONEDNN_ITT_TASK_LEVEL=1 records each call once."
    )
    return "primitives-repeated", text, "info"
