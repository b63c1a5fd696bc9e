import os

import pytest

from tb_itt._backends.sampling import event_kind
from tb_itt._capture.journal import checked_line
from tb_itt_plugin.importers.capture.journal import read_journal
from tb_itt_plugin.model.metrics.events import metrics_from_events

SPIN = """
    import tb_itt
    def spin(seconds):
        end = time.thread_time() + seconds
        while time.thread_time() < end:
            sum(range(5000))
"""
# A seccomp filter that fails perf_event_open with EPERM, as container runtimes do.
REFUSE = """
    import ctypes, struct
    rules = [(0x20, 0, 0, 0), (0x15, 0, 1, 298), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    libc = ctypes.CDLL(None)
    assert libc.prctl(38, 1, 0, 0, 0) == libc.prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(code)), 0, 0) == 0
"""
STEPS = """
    with tb_itt.profile("run", **options) as prof:
        for _ in prof.epochs(4):
            for _ in prof.steps(range(2)):
                spin(0.1)
"""


def sampled(result):
    if "no-sampling" in result.codes:
        pytest.skip("this kernel refuses perf_event_open")
    return result


def test_where_sampling_is_refused_steps_keep_their_cpu_time(fresh):
    result = fresh(f"{SPIN}{REFUSE}    options = {{}}{STEPS}")
    [warning] = result.warnings
    assert "perf_event_paranoid" in warning
    assert result.loaded.top("step").cpu_s.between(0.09, 0.15).all()
    assert result.loaded.top().cpu_s.isna().all()


def test_a_rate_of_zero_takes_no_samples_and_says_nothing(fresh):
    result = fresh(f"{SPIN}    options = {{'sample_hz': 0}}{STEPS}")
    assert not (list(result.run.rglob("*.samples")) or result.codes)


def test_samples_thin_out_within_the_budget_and_totals_hold(fresh):
    result = sampled(fresh(f"{SPIN}    options = {{'sample_hz': 5000, 'max_bytes': 200_000}}{STEPS}"))
    assert "samples-thinned" in result.codes
    assert sum(path.stat().st_size for path in result.run.rglob("*") if path.is_file()) < 200_000
    assert result.top().cpu_s["train_step"] == pytest.approx(0.8, rel=0.2)
    assert result.top().samples["epoch_3"] > 0


def test_events_that_cannot_be_counted_are_named_with_the_reason(fresh):
    result = sampled(fresh(f"{SPIN}    options = {{'events': 'task-clock,nonsense,cs'}}{STEPS}"))
    [warning] = result.warnings
    assert "nonsense (not one of perf's" in warning and "cs (it happens in the kernel" in warning
    assert result.top()["task-clock"]["train_step"] == pytest.approx(0.8e9, rel=0.2)


def test_a_thread_that_starts_later_is_sampled_and_not_charged_to_another(fresh):
    result = fresh(f"""{SPIN}
    with tb_itt.profile("run"), tb_itt.scope("waiting"):
        thread = threading.Thread(target=spin, args=(0.3,), name="late")
        thread.start()
        thread.join()
    """)
    assert sampled(result).top("thread").cpu_s["late"] == pytest.approx(0.3, rel=0.2)
    assert not result.top().cpu_s["waiting"] > 0.03


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="OpenMP does not spin on a single CPU")
def test_spinning_is_told_from_work(fresh):
    result = fresh(
        """
        import tb_itt, torch
        torch.set_num_threads(2)
        values = torch.ones(1_000_000)
        values.add_(1)
        with tb_itt.profile("run"), tb_itt.scope("idle"):
            values.add_(1)
            end = time.process_time() + 0.3
            while time.process_time() < end:
                time.sleep(0.02)
        """,
        OMP_WAIT_POLICY="ACTIVE",
    )
    assert sampled(result).top().spin_pct["idle"] > 50


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("cycles", (0, 0)),
        ("branch-misses", (0, 5)),
        ("L1-dcache-load-misses", (3, 0x10000)),
        ("LLC-stores", (3, 0x102)),
        ("dTLB-load-misses:u", (3, 0x10003)),
        ("page-faults", (1, 2)),
        ("r01d1", (4, 0x1D1)),
        ("retired", None),
    ],
)
def test_perf_names_have_the_kernels_numbers(name, kind):
    assert event_kind(name) == kind


@pytest.mark.parametrize("is_pinned", [False, True])
def test_on_a_hybrid_cpu_counters_need_the_program_kept_to_p_cores(fresh, tmp_path, is_pinned):
    """The kernel's list of PMUs is a stand-in, in which CPU 4000 is the only E-core or the only P-core."""
    for name in ("cpu_atom", "cpu_core"):
        (tmp_path / name).mkdir()
    (tmp_path / "cpu_core" / "cpus").write_text("0-3999\n" if is_pinned else "4000\n")
    result = fresh(f"""{SPIN}
    import pathlib
    tb_itt._backends.sampling._PMUS = pathlib.Path()
    options = {{"events": "cycles,page-faults"}}{STEPS}""")
    assert ("taskset -c 4000" in sampled(result).stderr) != is_pinned
    assert "page-faults" in result.recording.sampled_events
    assert is_pinned or "cycles" not in result.recording.sampled_events


@pytest.mark.parametrize(("cpu", "event"), [("AMD EPYC", "L2-cache-misses"), ("Intel Xeon", "cache-misses")])
def test_amds_generic_cache_misses_are_not_the_last_levels(tmp_path, cpu, event):
    entries = {"type": "setup", "facts": {"CPU": cpu}}, {"type": "sampling", "events": ["cache-misses"]}
    (tmp_path / "journal").write_bytes(b"".join(map(checked_line, entries)))
    [name] = read_journal(tmp_path).sampling.events
    assert name == event
    assert ("llc_misses" in metrics_from_events({name: 5.0})) == (cpu == "Intel Xeon")


def test_idle_threads_leave_the_locked_memory_to_a_busy_one(fresh):
    result = fresh(f"""{SPIN}
    import resource
    allowed_kb = int(open("/proc/sys/kernel/perf_event_mlock_kb").read()) * os.cpu_count()
    stop = threading.Event()
    for _ in range(allowed_kb // 68 + 8):
        threading.Thread(target=stop.wait).start()
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))
    # Root may lock any amount. A user of its own shares the allowance with no other test.
    os.mkdir("run"), os.chmod("run", 0o777), os.chmod(".", 0o755)
    tb_itt._backends.library.load()
    folder = os.open("run", os.O_RDONLY)
    if os.getuid() == 0:
        os.setresuid(60_000 + os.getpid() % 5000, 60_000, 0)
    with tb_itt.profile(f"/proc/self/fd/{{folder}}"):
        thread = threading.Thread(target=spin, args=(1,), name="busy")
        thread.start(), thread.join()
    stop.set()
    """)
    assert "threads-not-sampled" not in sampled(result).codes
    assert result.top("thread").cpu_s["busy"] == pytest.approx(1, rel=0.2)
    assert result.top("thread").samples["busy"] > 100


def test_a_ring_is_sized_for_its_rate(fresh):
    result = fresh("""
        import tb_itt
        sizes = []
        for rate in (1000, 20_000):
            with tb_itt.profile("run", sample_hz=rate, events="page-faults,minor-faults"):
                ranges = [line.split()[0].split("-") for line in open("/proc/self/maps") if "perf_event" in line]
                sizes.append(max((int(end, 16) - int(start, 16) for start, end in ranges), default=0))
        report(sizes)
    """)
    if not any(result.reported):
        pytest.skip("this kernel refuses perf_event_open")
    # With the header's page. At 20 kHz the smaller would fill in 45 ms, about as long as a round.
    assert result.reported == [17 * 4096, 65 * 4096]
