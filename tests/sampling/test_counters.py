"""Hardware counters from the kernel's ring to the tables, on a stand-in for a PMU. Its counts are synthetic."""

import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    Path("/sys/bus/event_source/devices/cpu_atom").exists(),
    reason="the recorder counts nothing on a hybrid CPU",
)

PROGRAM = """
    import ctypes, tb_itt
    def run(turns, *rates):
        ctypes.CDLL(None).pmu_run(120, turns, (ctypes.c_uint64 * 5)(*rates))
    events = ["cycles", "instructions", "LLC-loads", "LLC-load-misses", "L1-dcache-load-misses", "branches"]
    with tb_itt.profile("run", events=events, sample_hz=1000) as prof:
        for _ in prof.steps(range(1)):
            with tb_itt.scope("alone"):
                run(1, 3000, 6000, 40, 2, 60)
            with tb_itt.scope("multiplexed"):
                run(3, 3000, 1000, 200, 150, 300)
"""


def test_multiplexed_counts_are_scaled_and_give_each_scope_its_cpi_and_miss_rates(fresh, tmp_path):
    library = tmp_path / "pmu.so"
    source = Path(__file__).with_name("stand_in_pmu.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)

    result = fresh(PROGRAM, LD_PRELOAD=str(library))

    [warning] = result.warnings
    assert "branches (no counter is free for it)" in warning
    figures = result.top()[["cycles", "instructions", "cpi", "llc_miss_pct", "l1_misses"]]
    assert list(figures.loc["alone"]) == [360_000, 720_000, 0.5, 5, 7200]
    assert list(figures.loc["multiplexed"]) == [360_000, 120_000, 3, 75, 36_000]
    # Ratios of sums, and not means of the two.
    assert list(figures.loc["train_step"][["cpi", "llc_miss_pct"]]) == pytest.approx([6 / 7, 100 * 152 / 240])
