"""Batch sizes are right, or unknown."""

import pandas as pd
import pytest

from tb_itt_plugin.analysis.steps.overview import overview
from tb_itt_plugin.runs.paths import open_selection
from tb_itt_plugin.runs.steps.inputs import samples_per_s, usual_batch_size

KINDS = """
    import collections, dataclasses, types
    import numpy
    from torch.nn.utils import rnn
    from torch.utils.data import DataLoader, IterableDataset
    ones = torch.ones
    class Ignoring(nn.Module):
        def __init__(self, layer):
            super().__init__()
            self.layer = layer
        def forward(self, *args, **kwargs):
            pass
    plain, recurrent, convolving = Ignoring(nn.Linear(1, 1)), Ignoring(nn.LSTM(3, 3)), Ignoring(nn.Conv2d(3, 1, 1))
    stateful = Ignoring(nn.LSTM(3, 3, batch_first=True))
    @dataclasses.dataclass(slots=True)
    class Example:
        tokens: object
        labels: object
    class Stream(IterableDataset):
        def __iter__(self):
            return iter(rows)
    rows, texts = [ones(3)] * 10, [ones(length, 3) for length in range(11, 21)]
    def graphs(own):
        return types.SimpleNamespace(x=torch.cat(own), edge_index=ones(2, 9))
    def ahead(loader):
        items = iter(loader)
        last = next(items)
        for item in items:
            yield last
            last = item
        yield last
    uneven = DataLoader(texts, batch_sampler=[[0], [1, 2, 3], [4, 5]], num_workers=1, collate_fn=torch.cat)
    KINDS = {
        "short last batch": (plain, DataLoader(rows, 4), [4, 4, 2]),
        "read ahead": (plain, ahead(DataLoader(texts, 4, collate_fn=torch.cat)), [4, 4, 2]),
        "workers": (plain, uneven, [1, 3, 2]),
        "iterated": (plain, DataLoader(Stream(), 4), [4, 4, 2]),
        "time-major loader": (plain, DataLoader(texts, 4, collate_fn=rnn.pad_sequence), [4, 4, 2]),
        "packed loader": (plain, DataLoader(texts[::-1], 4, collate_fn=rnn.pack_sequence), [4, 4, 2]),
        "graph loader": (plain, DataLoader(texts, 4, collate_fn=graphs), [4, 4, 2]),
        "strings": (plain, DataLoader(["a"] * 10, 4), [4, 4, 2]),
        "dropping collate": (plain, DataLoader(rows[:4], 4, collate_fn=lambda own: torch.stack(own[:2])), [None]),
        "unbatched loader": (plain, DataLoader([ones(8, 5, 3), ones(8, 7, 3)], None), [8, 8]),
        "mapping": (plain, [collections.UserDict(input_ids=ones(6, 9), labels=ones(6))], [6]),
        "dataclass": (plain, [Example(ones(6, 9), ones(6))], [6]),
        "numpy": (plain, [(numpy.ones((6, 9)), ["text"] * 6)], [6]),
        "time-major model": (nn.LSTM(3, 3), [ones(35, 20, 3)], [20]),
        "time-major with labels": (recurrent, [(ones(35, 20), ones(20))], [20]),
        "transposed inside": (recurrent, [(ones(20, 35), ones(20))], [20]),
        "recurrent state": (stateful, [(ones(20, 35), (ones(1, 20, 3), ones(1, 20, 3)))], [20]),
        "either way": (recurrent, [ones(35, 20)], [None]),
        "lengths first": (plain, [{"text": ones(length, 4)} for length in range(5, 11)], [None] * 6),
        "packed": (plain, [rnn.pack_sequence(texts, enforce_sorted=False), rnn.pack_sequence(texts[::-1])], [10, None]),
        "nested": (plain, [torch.nested.nested_tensor(texts, layout=torch.jagged)], [10]),
        "graph": (plain, [graphs(texts[:1])], [None]),
        "one image": (convolving, [ones(3, 8, 8)], [None]),
        "list of samples": (plain, [{"images": [ones(5, 8)] * 2}], [None]),
        "only the model's arguments": (plain, [0], [7]),
    }
    with tb_itt.profile("run", every=100, describe=False) as prof:
        for kind, (model, batches, _) in KINDS.items():
            for batch in prof.steps(batches, kind):
                model(ones(7, 2) if isinstance(batch, int) else batch)
        halves = DataLoader(rows, 3)
        with prof.step("accumulated"):
            for batch in halves:
                plain(batch * 2)
        with prof.step("called twice"):
            plain(ones(4, 2)), plain(ones(4, 2))
        def serve():
            with prof.step("on a thread"):
                plain(tokens=ones(5, 2))
        thread = threading.Thread(target=serve)
        thread.start(), thread.join()
    right = {kind: sizes for kind, (_, _, sizes) in KINDS.items()}
    report(right | {"accumulated": [10], "called twice": [None], "on a thread": [5]})
"""


def test_every_kind_of_batch_has_its_size_or_none(with_torch):
    result = with_torch(KINDS)
    steps = dict(list(result.steps.groupby("phase")))
    found = {
        kind: [None if pd.isna(size) else size for size in own.batch_size] for kind, own in steps.items()
    }
    assert found == result.reported
    assert not [code for code in result.codes if code.startswith("stopped")]
    assert steps["unbatched loader"].input_shapes.tolist() == [[[8, 5, 3]], [[8, 7, 3]]]
    assert steps["dataclass"].input_shapes.tolist() == [[[6, 9], [6]]]
    assert steps["on a thread"].input_shapes.tolist() == [[[5, 2]]]
    assert steps["strings"].input_shapes.isna().all()


def test_a_batch_is_not_asked_for_its_items(with_torch):
    result = with_torch("""
        import collections, types
        asked = []
        def ask(self, *key):
            asked.append(repr(key))
            raise AttributeError
        asking = dict.fromkeys(["__getitem__", "__getattr__", "__iter__", "__len__", "items"], ask)
        class Lazy(type("Asking", (), asking), collections.abc.Mapping):
            def __init__(self):
                self.stored = {"x": torch.ones(6, 2)}
        rows = [torch.ones(6, 2)]
        batches = [Lazy(), types.MappingProxyType(Lazy()), type("Rows", (list,), asking)(rows)]
        batches += [type("Named", (dict,), asking)(x=rows[0])]
        batches += [(rows[0], type("Bare", (), asking | {"__slots__": ()})())]
        with tb_itt.profile("run") as prof:
            for batch in prof.steps(batches):
                pass
        report(asked)
    """)
    assert result.reported == []
    assert result.steps.input_shapes.tolist() == [[[6, 2]]] * 5


def test_samples_a_second_count_every_timed_step(with_torch):
    result = with_torch("""
        model = nn.Linear(3, 1)
        with tb_itt.profile("run", describe=False) as prof:
            for batch in prof.steps(torch.utils.data.DataLoader([torch.ones(3)] * 10, 4)):
                model(batch)
            for batch in prof.steps([torch.ones(100, 3)], "test"):
                model(batch)
    """)
    selection, steps = open_selection(result.run), result.steps.query("phase == 'train'")
    assert usual_batch_size(selection) == 4
    [phase, _] = overview(selection).phases
    assert (phase.batch_size, phase.samples_per_s) == (4, samples_per_s(selection))
    assert phase.samples_per_s == pytest.approx(10 / (steps.total_s.sum() + 3 * phase.between_s), rel=0.001)
    assert phase.between_s > 0
