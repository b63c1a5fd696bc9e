"""Every way of recording gives the same steps and ops, and leaves the losses alone."""

import pytest

import tb_itt_plugin
from tests.frameworks.model import EPOCHS, IMPORT, MARKED_LOOP, MODEL, OPS, PLAIN_LOOP, launch, step_counts
from tests.recorder.programs import run_fresh, run_warm

LIGHTNING = """
    import lightning
    from tb_itt.lightning import IttCallback
    class Task(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = model
        def training_step(self, batch):
            return loss_of(batch)
        def validation_step(self, batch):
            loss_of(batch)
        def configure_optimizers(self):
            return optimizer
    quiet = dict(enable_progress_bar=False, enable_model_summary=False, num_sanity_val_steps=0)
"""
OLDER_LIGHTNING = LIGHTNING.replace("import lightning", "import pytorch_lightning as lightning")
FIT = """
    trainer = lightning.Trainer(max_epochs=2, callbacks=[IttCallback("run")], **quiet)
    trainer.fit(Task(), train_loader, test_loader)
    report(losses)
"""
NO_COLLECTOR = {"INTEL_LIBITTNOTIFY64": "/no/such/collector.so"}
ROUTES = {
    "bare loop": lambda folder: run_fresh(folder, IMPORT + MODEL + MARKED_LOOP),
    "launcher": lambda folder: launch(folder, MODEL + PLAIN_LOOP),
    "launcher and a late profile": lambda folder: launch(folder, MODEL + IMPORT + MARKED_LOOP),
    "lightning": lambda folder: run_warm(folder, IMPORT + MODEL + LIGHTNING + FIT),
    "late import": lambda folder: run_fresh(folder, MODEL + IMPORT + MARKED_LOOP),
    "late lightning": lambda folder: run_warm(folder, MODEL + LIGHTNING + FIT, late=True),
    "no collector": lambda folder: run_fresh(folder, IMPORT + MODEL + MARKED_LOOP, **NO_COLLECTOR),
    "no ittapi": lambda folder: run_fresh(
        folder, "\n    sys.modules['ittapi'] = None" + IMPORT + MODEL + MARKED_LOOP
    ),
}
CODES = {
    "launcher": "steps-inferred",
    "late import": "late-import",
    "late lightning": "late-import",
    "no collector": "no-itt",
}


@pytest.fixture(scope="module")
def unprofiled_losses(tmp_path_factory):
    return run_warm(tmp_path_factory.mktemp("plain"), MODEL + PLAIN_LOOP, late=True).reported


@pytest.mark.parametrize("route", ROUTES)
def test_each_route_gives_the_same_profile(tmp_path, unprofiled_losses, route):
    result = ROUTES[route](tmp_path)
    other, prefix = ("val", "net.") if "lightning" in route else ("test", "")
    assert result.reported == unprofiled_losses
    assert step_counts(result.run) == {
        (epoch, phase): count for epoch in range(EPOCHS) for phase, count in (("train", 4), (other, 2))
    }
    assert [result.count(op) for op in OPS] == [12, 8, 12, 16]
    assert result.count(f"{prefix}0.0") == 12
    convolutions, layers = result.named("aten::conv2d"), result.named(f"{prefix}0.0")
    for op, layer in zip(convolutions.itertuples(), layers.itertuples(), strict=True):
        assert op.depth == layer.depth + 1 and layer.start_ns <= op.start_ns < op.end_ns <= layer.end_ns
    assert result.top("shape").shapes["aten::conv2d"].startswith("[8, 3, 12, 12]")
    assert result.top("module").backward_s[f"{prefix}0.0"] > 0
    assert result.steps.has_ops.all() and result.steps.wait_s.notna().all()
    assert result.steps.input_shapes.tolist() == [[[8, 3, 12, 12], [8]]] * 12
    assert result.steps.batch_size.tolist() == [8] * 12
    assert result.codes == ({CODES[route]} if route in CODES else set())


def test_the_late_import_notice_gives_both_cures(tmp_path):
    [warning] = run_warm(tmp_path, MODEL + IMPORT + MARKED_LOOP, late=True).warnings
    assert "import tb_itt  # isort: skip" in warning and "tb-itt run" in warning


def test_lightning_accumulates_validates_midway_and_resumes(tmp_path):
    program = f"""{IMPORT}{MODEL}{LIGHTNING}
    from lightning.pytorch.loggers import TensorBoardLogger
    def fit(epochs, checkpoint=None):
        trainer = lightning.Trainer(max_epochs=epochs, callbacks=[IttCallback()], accumulate_grad_batches=2,
            val_check_interval=2, logger=TensorBoardLogger(".", "", "run"), **quiet)
        trainer.fit(Task(), train_loader, test_loader, ckpt_path=checkpoint)
        trainer.save_checkpoint("last.ckpt")
    fit(1)
    fit(3, "last.ckpt")
    """
    result = run_warm(tmp_path, program)
    assert step_counts(result.run) == {(epoch, phase): 4 for epoch in range(3) for phase in ("train", "val")}
    assert list(result.steps.phase[:6]) == ["train", "train", "val", "val", "train", "train"]


def test_the_trainer_counts_optimizer_steps_and_resumes(tmp_path):
    program = f"""{IMPORT}
    import torch, transformers
    from tb_itt.transformers import IttCallback
    torch.set_num_threads(1)
    config = transformers.DistilBertConfig(vocab_size=50, dim=16, n_layers=1, n_heads=2, hidden_dim=32)
    rows = [{{"input_ids": torch.arange(8) + row % 40, "labels": row % 2}} for row in range(32)]
    def train(output, callbacks, **resuming):
        torch.manual_seed(0)
        arguments = transformers.TrainingArguments(output, num_train_epochs=2, per_device_train_batch_size=4,
            per_device_eval_batch_size=4, gradient_accumulation_steps=2, eval_strategy="steps", eval_steps=3,
            save_steps=5, report_to="tensorboard", disable_tqdm=True, use_cpu=True)
        model = transformers.DistilBertForSequenceClassification(config)
        trainer = transformers.Trainer(model, arguments, train_dataset=rows, eval_dataset=rows[:8], callbacks=callbacks)
        return trainer.train(**resuming).training_loss
    losses = [train("plain", []), train("out", [IttCallback()])]
    train("again", [IttCallback("resumed")], resume_from_checkpoint="out/checkpoint-5")
    report(losses)
    """
    result = run_warm(tmp_path, program)
    assert result.reported[0] == result.reported[1]
    [events] = result.folder.glob("out/runs/*/events.*")
    counts = step_counts(events.parent)
    assert (counts[0, "train"], counts[1, "train"], counts[0, "eval"]) == (4, 4, 2)
    assert step_counts(result.folder / "resumed")[1, "train"] == 3
    events.parent.rename(result.run)
    assert result.count("distilbert.transformer.layer.0.ffn") == 16 + counts[0, "eval"] + counts[1, "eval"]
    assert set(zip(result.steps.phase, result.steps.batch_size, strict=True)) == {("train", 8), ("eval", 4)}
    assert result.steps.wait_s.notna().all()


def test_the_trainers_evaluation_keeps_its_steps_where_they_are_light(tmp_path):
    program = f"""{IMPORT}
    import torch
    from types import SimpleNamespace
    from tb_itt.transformers import IttCallback
    callback, model = IttCallback("run", every=1000, sample_hz=0, describe=False), torch.nn.Linear(4, 4).eval()
    callback.on_train_begin(None, None, None, model)
    callback.on_step_end(None, None, SimpleNamespace(should_evaluate=True))
    for batch in torch.utils.data.DataLoader(torch.ones(200, 4), 2):
        model(batch)
        callback.on_prediction_step(None, None, None)
    callback.on_train_end(None, None, None)
    """
    steps = run_warm(tmp_path, program).steps
    assert list(zip(steps.phase, steps.batch_size, strict=True)) == [("eval", 2)] * 100


ON_TENSORFLOW = {"KERAS_BACKEND": "tensorflow", "PYTHONPATH": ""}
KERAS = f"""{IMPORT}
    import keras, numpy
    from tb_itt.keras import IttCallback
    images, labels = numpy.random.default_rng(0).random((128, 48, 48, 16), "float32"), numpy.arange(128) % 4
    def fit(*callbacks):
        keras.utils.set_random_seed(0)
        model = keras.Sequential([keras.layers.Conv2D(64, 5), keras.layers.GlobalAvgPool2D(), keras.layers.Dense(4)])
        model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
        data = dict(validation_data=(images[:60], labels[:60]), batch_size=32, verbose=0)
        return model.fit(images, labels, epochs=3, initial_epoch=1, callbacks=list(callbacks), **data).history["loss"]
    report([fit(keras.callbacks.TensorBoard("run"), IttCallback()), fit()])
"""


def test_keras_gives_steps_with_onednns_primitives_inside(fresh):
    result = fresh(KERAS, TF_ENABLE_ONEDNN_OPTS="1", DNNL_ITT_TASK_LEVEL="1", **ON_TENSORFLOW)
    assert result.reported[0] == pytest.approx(result.reported[1], rel=1e-6)
    assert step_counts(result.run) == {
        (e, phase): n for e in (1, 2) for phase, n in (("train", 4), ("test", 2))
    }
    assert result.steps.batch_size.tolist() == [32, 32, 32, 32, 32, 28] * 2
    assert result.steps.input_shapes[0] == [[32, 48, 48, 16], [32]]
    rows = tb_itt_plugin.load(f"{result.run}@phase=test").top("shape")
    assert rows.query("name == 'convolution' and domain.str.endswith('execute')")["count"].sum() == 4
    if "no-sampling" not in result.codes:
        executed = result.loaded.top().query("name == 'convolution' and domain.str.endswith('execute')")
        functions = result.loaded.top("function")
        generated_s = functions[functions.domain == "oneDNN (generated)"].cpu_s.sum()
        steps_s = result.top().cpu_s[["train_step", "test_step"]].sum()
        assert 0 < generated_s / 2 < executed.cpu_s.sum() < steps_s


def test_keras_says_how_to_turn_onednn_on(fresh):
    [warning] = fresh(KERAS, TF_ENABLE_ONEDNN_OPTS="0", **ON_TENSORFLOW).warnings
    assert "TF_ENABLE_ONEDNN_OPTS=1" in warning


def test_the_lightning_callback_suits_the_package_that_is_imported_after_it(tmp_path):
    result = run_warm(tmp_path, IMPORT + MODEL + "    import tb_itt.lightning" + OLDER_LIGHTNING + FIT)
    assert step_counts(result.run)[1, "train"] == 4


def test_the_trainers_ranks_agree_on_a_folder_and_a_stream_keeps_its_detail(tmp_path):
    """With what version 4 gives its callbacks: a default folder of each rank's own, and endless epochs."""
    program = f"""{IMPORT}
    import socket, torch
    from types import SimpleNamespace
    from tb_itt.transformers import IttCallback
    for second in (1, 2):
        folder = f"out/runs/Dec01_12-00-0{{second}}_{{socket.gethostname()}}"
        arguments = SimpleNamespace(output_dir="out", logging_dir=folder, world_size=2)
        state, control = SimpleNamespace(epoch=0, num_train_epochs=sys.maxsize), SimpleNamespace(should_evaluate=0)
        callback = IttCallback(max_bytes=300_000, sample_hz=0)
        callback.on_train_begin(arguments, state, control)
        callback.on_epoch_begin(arguments, state, control)
        for _ in range(300):
            callback.on_step_begin(arguments, state, control)
            [torch.ones(1) for _ in range(20)]
            callback.on_step_end(arguments, state, control)
        callback.on_train_end(arguments, state, control)
    """
    result = run_warm(tmp_path, program)
    [folder] = result.folder.glob("out/runs/*")
    assert tb_itt_plugin.load(folder).steps().has_ops[150:].any()
