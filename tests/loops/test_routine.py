"""Steps that are cut from memory are those that the stepper would have cut."""

import pytest

from tests.loops.programs import QUICK, run_unedited, story

# Counts how often the stepper is asked where the program is.
COUNTING = """
from tb_itt._launch.steps.places import Places
looks, here = [0], Places.here
def counted(places):
    looks[0] += 1
    return here(places)
Places.here = counted
from tb_itt._core.session import Session
close = Session.close
Session.close = lambda session: (close(session), report(looks[0]))
"""
PROGRAMS = {
    "a loader, and evaluation after each epoch": (
        """
        optimizer, loss = sgd(model), nn.MSELoss()
        for epoch in range(3):
            for batch in loader(150):
                optimizer.zero_grad()
                loss(model(batch), batch).backward()
                optimizer.step()
            evaluate(model, loader(40))
        """,
        " ".join(["[train*150 test*40]"] * 3),
    ),
    "only a local counter shows the epochs": (
        """
        def main():
            optimizer = sgd(model)
            for epoch in range(300, 304):
                for number in range(130):
                    learn(model, optimizer, x)
        main()
        """,
        " ".join(["[train*130]"] * 4),
    ),
    "only a global counter does": (
        """
        optimizer = sgd(model)
        for epoch in range(4):
            for batch in [x] * 130:
                learn(model, optimizer, batch)
        """,
        " ".join(["[train*130]"] * 4),
    ),
    "counters that the body changes": (
        """
        optimizer = sgd(model)
        for epoch in range(4):
            print(epoch)
            epoch += 1
            for number in range(130):
                optimizer.zero_grad()
                loss = model(x).sum()
                number += 1
                loss.backward()
                optimizer.step()
        """,
        " ".join(["[train*130]"] * 4),
    ),
    "a counter in a cell, and one iterator for all epochs": (
        """
        def main():
            optimizer, batches = sgd(model), iter(loader(600))
            for epoch in range(4):
                rate = lambda: epoch
                for batch in itertools.islice(batches, 140):
                    learn(model, optimizer, batch)
        main()
        """,
        " ".join(["[train*140]"] * 4),
    ),
    "evaluation inside the loop": (
        """
        optimizer = sgd(model)
        for number in range(500):
            learn(model, optimizer, x)
            if number % 200 == 199:
                evaluate(model, [x] * 3)
        """,
        "train*200 test*3 train*200 test*3 train*100",
    ),
    "accumulation, a break, and a skipped batch": (
        """
        optimizer = sgd(model)
        for epoch in range(2):
            for number, batch in enumerate(loader(400)):
                if number == 170:
                    continue
                model(batch).sum().backward()
                if number % 4 == 3:
                    optimizer.step()
                    optimizer.zero_grad()
                if number == 300:
                    break
        """,
        "[train*300] [train*300]",
    ),
    "an inner loop of changing length": (
        """
        optimizer = sgd(model)
        for iteration in range(400):
            for piece in range(2 + (iteration % 97 == 96) - (iteration % 131 == 130)):
                model(x).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
        """,
        "train*400",
    ),
    "two models, and an update by closure": (
        """
        other = net()
        optimizer, second = sgd(model), sgd(other)
        def closure():
            (loss := other(x).sum()).backward()
            return loss
        for number in range(400):
            learn(model, optimizer, x)
            second.step(closure)
        """,
        "train*400",
    ),
    "an exception that the program catches": (
        """
        optimizer = sgd(model)
        for epoch in range(2):
            try:
                for number, batch in enumerate(loader(400)):
                    learn(model, optimizer, batch[:, : 3 if number == 250 else 4])
            except RuntimeError:
                pass
        """,
        "[train*250 test] [train*250 test]",
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_same_steps_for_a_fraction_of_the_looks(forker, tmp_path, name):
    program, expected = PROGRAMS[name]
    results = []
    for every in (1, 1000):
        (folder := tmp_path / str(every)).mkdir()
        results.append(
            run_unedited(forker, folder, program, options=QUICK | {"every": every}, route=COUNTING)
        )
    usual, remembered = results
    assert story(remembered) == story(usual) == expected
    assert remembered.reported < usual.reported / 2
    for column in ("batch_size", "input_shapes"):
        # A step with a number of calls that was never seen before may have neither. One program has seven.
        known = remembered.steps[column].dropna()
        assert known.equals(usual.steps[column][known.index])
        assert len(known) >= usual.steps[column].count() - 7
    assert remembered.count("train_data_wait") == usual.count("train_data_wait")


def test_another_threads_requests_between_remembered_steps_are_steps(unedited):
    program = """
        import threading
        optimizer, other = sgd(model), net()
        for number in range(200):
            learn(model, optimizer, x)
            if number == 150:
                (thread := threading.Thread(target=evaluate, args=(other, [x] * 3))).start()
                thread.join()
    """
    phases = unedited(program, options=QUICK | {"every": 1000}).steps.phase
    assert dict(phases.value_counts()) == {"train": 200, "test": 3}
