import pytest

from tb_itt_plugin.model.notices import InputError
from tests.core.synthetic import frames, recording, training


def started(second, epochs, **fields):
    return recording(training(epochs), start_unix_ns=second * 10**9, **fields)


def codes(run):
    return [notice.code for notice in run.notices]


def test_a_rerun_is_not_merged_and_the_older_stays_selectable(folder_of):
    folder = folder_of(started(2, [0]), started(1, [0, 1]), launches=["b", "a"])

    assert (folder.run().epochs, folder.run(0).epochs) == ([0], [0, 1])
    assert "several-launches" in codes(folder.run())
    with pytest.raises(InputError, match="no launch 2"):
        folder.run(2)


def test_a_launch_that_continues_the_epochs_is_joined(folder_of):
    run = folder_of(started(1, [0, 1]), started(5, [2]), launches=["a", "b"]).run()

    steps = frames(run).steps()

    assert codes(run) == ["launches-joined"]
    assert list(steps.step) == list(range(9))
    assert steps.start_s[6] == 4


def test_ranks_of_one_launch_share_a_clock(folder_of):
    run = folder_of(started(1, [0], rank=0), started(3, [0], rank=1)).run()

    assert run.ranks == [0, 1]
    assert frames(run, rank=1).steps().start_s[0] == 2
