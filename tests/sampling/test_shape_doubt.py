"""A step never shows another step's shapes."""

import json

import pytest

from tb_itt._capture.journal import checked_line
from tb_itt_plugin.analysis.tables.table import table
from tb_itt_plugin.analysis.timeline.slice_details import slice_details
from tb_itt_plugin.runs.paths import open_selection
from tb_itt_plugin.runs.timeline.slices import selected_slices

# Texts are padded to one length, and trimmed inside the model. Step 12's is longer.
LONG_BATCH = """
    class Attention(nn.Module):
        def __init__(self):
            super().__init__()
            self.project = nn.Linear(32, 32)
        def forward(self, tokens, lengths):
            x = self.project(tokens[:, : lengths.max()])
            return torch.softmax(x @ x.transpose(1, 2), -1).mean()
    model = Attention()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    texts = [(torch.randn(128, 32), 64 if index == 12 else 16) for index in range(20)]
    with tb_itt.profile("run", model=model) as prof:
        for tokens, lengths in prof.steps(torch.utils.data.DataLoader(texts, 1)):
            optimizer.zero_grad()
            model(tokens, lengths).backward()
            optimizer.step()
"""


def counts(result, op, selection=""):
    rows = table(open_selection(f"{result.run}{selection}"), "shape").rows
    return {row.metrics["shapes"]: row.count for row in rows if row.name == op}


def facts_of(selection, name, place):
    slices, run = selected_slices(selection), selection.run
    row = (run.paths["name"][slices["node"]] == name).nonzero()[0][place]
    found = slice_details(run, *(int(slices[key][row]) for key in ("track", "depth", "start_ns")))
    return {fact.label: fact.value for fact in found.facts}


def test_a_batch_that_the_model_trims_by_value_is_said_to_be_unknown(with_torch):
    result = with_torch(LONG_BATCH)
    assert counts(result, "aten::softmax") == {"[1, 16, 16]": 19}
    selection = open_selection(result.run)
    why = "Unknown: the batch is like a described step's, but the ops or the shapes inside the model are not"
    assert facts_of(selection, "aten::softmax", 11)["Shapes"] == "[1, 16, 16]"
    assert facts_of(selection, "aten::softmax", 12)["Shapes"] == why
    assert facts_of(selection, "train_step", 12) == {
        "Input shapes": "[1, 128, 32], [1]",
        "Batch size": "1",
        "Shapes of ops": why,
    }
    assert result.top("step").op_shapes["train step 12"] == why
    [notice] = [own for own in table(selection, "shape").notices if own.code == "shape-coverage"]
    assert "calls of ops" in notice.text and "In 1 step, the batch is like" in notice.text
    assert 0 < result.top("op").rated_pct["aten::bmm"] < 100


def test_an_early_capture_claims_nothing_after_a_value_was_read(with_torch):
    result = with_torch(LONG_BATCH)
    [path] = result.run.glob("plugins/itt/*/descriptions")
    lines = [json.loads(line[9:]) for line in path.read_text().splitlines()]
    path.write_bytes(
        b"".join(checked_line({key: own[key] for key in own if key != "origins"}) for own in lines)
    )
    assert counts(result, "aten::softmax") == {"[1, 16, 16]": len(lines)}
    assert counts(result, "aten::max") == {"[1]": 19}


BY_VALUE = {
    "mask": "y[keep]",
    "masked_select": "y.masked_select(keep[:, None])",
    "item": "y[: keep.sum().item()]",
    "float": "y[: int(keep.float().sum())]",
    "list": "y[: sum(keep.long().tolist())]",
    "factory": "torch.ones(int(keep.sum()), 4, requires_grad=True)",
    "unique": "y[0, 0] * keep.cumsum(0).unique()",
}


def test_what_follows_from_values_outside_modules_is_known_only_where_it_was_described(with_torch):
    result = with_torch(f"""
        model = nn.Linear(4, 4)
        with tb_itt.profile("run", model=model) as prof:
            for kind, code in {BY_VALUE}.items():
                for x, keep in prof.steps([(torch.ones(8, 4), torch.arange(8) < n) for n in (5, 5, 3, 2, 6)], kind):
                    y = model(x).tanh()
                    model.zero_grad()
                    eval(code).cos().sum().backward()
    """)
    for kind in BY_VALUE:
        selection = f"@phase={kind}"
        assert list(counts(result, "aten::cos", selection).values()) == [1], kind
        assert list(counts(result, "aten::sin", selection).values()) == [1], kind  # The backward pass's.
        assert counts(result, "aten::tanh", selection) == {"[8, 4]": 5}, kind
    selection = open_selection(f"{result.run}@phase=mask")
    assert facts_of(selection, "aten::cos", 2)["Shapes"].startswith("Unknown: they follow from the values")
    assert result.top("op").flops.isna()["aten::sum"]


def test_sizes_that_python_chooses_are_told_apart_at_the_modules(with_torch):
    result = with_torch("""
        model = nn.Linear(4, 4)
        with tb_itt.profile("run", model=model) as prof:
            for x, size in prof.steps([(torch.ones(8, 4), size) for size in (5, 3, 5, 2, 5)]):
                model(x[:size]).cos()
    """)
    assert counts(result, "aten::cos") == {"[5, 4]": 3}


def test_an_ordinary_loop_keeps_all_its_shapes(with_torch):
    result = with_torch("""
        model = cnn()
        optimizer, labels = torch.optim.Adam(model.parameters()), torch.arange(4)
        with tb_itt.profile("run", model=model) as prof:
            for batch in prof.steps(images * 2):
                scores = model(batch)
                loss = nn.functional.cross_entropy(scores, labels)
                loss.item(), (scores.argmax(1) == labels.view_as(labels)).sum().item()
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(model.parameters(), 1)
                optimizer.step()
    """)
    assert set(result.top("step").op_shapes) == {"Recorded", "As in a described step"}
    assert counts(result, "aten::cross_entropy_loss") == {"[4, 4], [4]": 8}
    [notice] = [
        own for own in table(open_selection(result.run), "shape").notices if own.code == "shape-coverage"
    ]
    calls = result.slices.name.str.startswith("aten::").sum()
    assert notice.text == f"Shapes are known for {calls:,} of {calls:,} calls of ops."


@pytest.mark.parametrize("is_misleading", [False, True])
def test_the_kinds_that_carry_the_time_are_described_and_few_others(is_misleading):
    """Synthetic times. Every tenth batch is a long one, and the others are all different."""
    from tb_itt._torch.step_inputs.choice import Choice

    choice, described = Choice(), []
    for step in range(1000):
        kind = 0 if step % 10 == 5 else step + 1
        is_described = choice.wants(kind)
        # A misleading batch looks the same each time, and the model makes something else of it.
        signature = -1 - step if is_misleading and is_described else kind
        choice.step_ended(kind, signature, signature, None if is_described else 50 if kind == 0 else 10)
        if is_described:
            choice.tries += 1
            choice.was_kept(signature, signature)
            described.append(step)
    assert described == [0, 25]


@pytest.mark.parametrize("period", [1, 4, 10])
def test_a_slow_step_without_a_batch_is_described_by_its_rhythm(period):
    """Synthetic times of an agent that acts in every step, and from step 40 on learns in every nth."""
    from tb_itt._torch.step_inputs.choice import Choice

    choice, described = Choice(), []
    for step in range(1000):
        learns = step >= 40 and step % period == 0
        is_described = choice.wants(None)
        choice.step_ended(None, learns, learns, None if is_described else 50 if learns else 10)
        if is_described:
            choice.tries += 1
            choice.was_kept(learns, learns)
            described.append(learns)
    assert described == [False, True]
