import numpy as np
import pytest

from tb_itt_plugin.analysis.tables.table import table
from tb_itt_plugin.model.recording import CPU_NS, Samples
from tb_itt_plugin.model.sites import Site
from tb_itt_plugin.runs.selection import Selection
from tests.core.synthetic import recording

STEP_NS, SAMPLES = 10**9, 100


def rank(number, host, usable_cpus, cores):
    """One step, whose samples say that so many cores were busy."""
    own = recording(
        [("train_step", 0, STEP_NS)],
        rank=number,
        start_unix_ns=10**9,
        clock=host,
        sites=[Site("work")],
        sample_period_ns=STEP_NS // SAMPLES,
        setup={"Usable CPUs": usable_cpus, "Logical CPUs": 8},
    )
    weights = {CPU_NS: np.full(SAMPLES, cores * STEP_NS / SAMPLES)}
    own.tracks[0].samples = Samples(
        np.arange(SAMPLES) * (STEP_NS // SAMPLES), np.zeros(SAMPLES, np.int32), weights
    )
    return own


@pytest.mark.parametrize(
    ("second", "cores"),
    [(("b", 6, 5), 9), (("b", 6, 7), 10), (("a", 6, 5), 8)],
    ids=["within each host's CPUs", "beyond them", "beyond those of a shared host"],
)
def test_the_cpu_time_of_all_ranks_is_bounded_by_the_cpus_of_all(folder_of, second, cores):
    run = folder_of(rank(0, "a", 4, 4), rank(1, *second)).run()

    summary = table(Selection(run)).summary

    assert (summary["cpu_s"], summary["cores_used"]) == pytest.approx((cores, cores))


def test_each_rank_is_bounded_by_its_own_cpus(folder_of):
    run = folder_of(rank(0, "a", 2, 3), rank(1, "b", 6, 7)).run()

    assert table(Selection(run, rank=0)).summary["cores_used"] == 2
    assert {row.domain: row.cpu_s for row in table(Selection(run), "step").rows} == {"rank 0": 2, "rank 1": 6}
    assert [row.cpu_s for row in table(Selection(run), "task").rows] == [8]
