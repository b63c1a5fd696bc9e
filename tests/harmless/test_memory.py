"""All that the program drops is freed."""

from tests.frameworks.model import launch, step_counts

FOLDS = """
    import gc, weakref, torch
    from torch.utils.data import DataLoader, TensorDataset
    gc.disable()
    def fold(steps=lambda loader, model: loader):
        model, data = torch.nn.Sequential(torch.nn.Linear(4, 2)), TensorDataset(torch.ones(8, 4))
        optimizer, loader = torch.optim.Adam(model.parameters()), DataLoader(data, 4, shuffle=True)
        made = dict(model=model, layer=model[0], weight=model[0].weight, data=data, optimizer=optimizer, loader=loader)
        for [batch] in steps(loader, model):
            loss = model(batch).sum()
            loss.backward()
            optimizer.step()
            made |= {f"batch {len(made)}": batch, f"loss {len(made)}": loss}
        return {name: weakref.ref(value) for name, value in made.items()}
    def alive(references):
        gc.collect()
        return [name for name, reference in references.items() if reference() is not None]
"""


def test_the_launcher_keeps_nothing_of_a_fold(tmp_path):
    result = launch(tmp_path, f"{FOLDS}\n    report([alive(fold()) for _ in range(3)])")
    assert result.reported == [[], [], []]
    assert step_counts(result.run) == {(epoch, "train"): 2 for epoch in range(3)}
    assert result.count("0") == 6


def test_a_profile_keeps_nothing_of_a_fold(with_torch):
    result = with_torch(f"""{FOLDS}
    profiles = []
    def steps(loader, model):
        with tb_itt.profile("run", model=model) as inner:
            profiles.append(inner)
            yield from inner.steps(loader)
    with tb_itt.profile("run"):
        report([alive(fold(steps)) for _ in range(2)])
    """)
    assert result.reported == [[], []]
    assert result.count("0") == 4


def test_a_batch_that_is_dropped_within_its_step_is_freed_there(with_torch):
    result = with_torch("""
        import weakref
        freed = []
        with tb_itt.profile("run") as prof:
            for batch in prof.steps(torch.ones(3) for _ in range(3)):
                batch.cos()
                reference = weakref.ref(batch)
                del batch
                freed.append(reference() is None)
        report(freed)
    """)
    assert result.reported == [True] * 3
