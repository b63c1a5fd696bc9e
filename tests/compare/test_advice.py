"""Each rule has a recording of a real program that triggers it, and of a mended one that does not."""

from dataclasses import replace

import numpy as np
import pytest

from tb_itt_plugin.analysis.advice import advice, profile
from tb_itt_plugin.analysis.advice.rules.padding import sample_lengths
from tb_itt_plugin.model.arrays.columns import take
from tb_itt_plugin.runs.paths import open_selection
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.runs.settings import settings_of
from tests.recordings.faults.names import CODES


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize("state", ["faulty", "mended"])
def test_a_rule_tells_a_fault_from_its_mending(fixed_recording, code, state):
    findings = advice(open_selection(fixed_recording(f"{state}-{code}")))

    assert (code in [finding.code for finding in findings]) == (state == "faulty"), findings
    assert findings == sorted(findings, key=lambda finding: -finding.saving_s)
    assert all(finding.evidence and finding.remedy and finding.link["view"] for finding in findings)


def test_a_healthy_run_gets_no_advice(fixed_recording):
    assert advice(open_selection(fixed_recording("healthy"))) == []


@pytest.fixture
def advised(fixed_recording, monkeypatch):
    """A recording's findings by code, as if it had some other settings."""

    def findings(name, **settings):
        monkeypatch.setattr(profile, "settings_of", lambda selection: settings_of(selection) | settings)
        return {finding.code: finding for finding in advice(open_selection(fixed_recording(name)))}

    return findings


@pytest.mark.parametrize(
    ("name", "code", "change", "words", "ruled_out_by"),
    [
        ("slow-files", "data-loader", {"num_workers": 1}, "`num_workers=1`", {"Loader workers": 8}),
        (
            "short-epochs",
            "data-loader",
            {"persistent_workers": True},
            "persistent_workers=True",
            {"Persistent workers": "on"},
        ),
        ("faulty-idle-cores", "idle-cores", {"threads": 2}, "set_num_threads(2)", {"Loader workers": 1}),
        (
            "faulty-page-faults",
            "page-faults",
            {"MALLOC_MMAP_MAX_": 0},
            "MALLOC_MMAP_MAX_=0",
            {"Allocator": "jemalloc"},
        ),
        (
            "written-out-gelu",
            "memory-bound",
            {"compile": True},
            "torch.compile",
            {"Compilation": "torch.compile"},
        ),
        ("large-adam", "unfused-optimizer", {"fused": True}, "fused=True", {"Optimizer fused": "on"}),
        (
            "serving-transformer",
            "bfloat16",
            {"autocast": "bfloat16"},
            "torch.bfloat16",
            {"ONEDNN_MAX_CPU_ISA": "AVX2"},
        ),
        ("serving-transformer", "int8", {"quantize": "qint8"}, "quantize_dynamic", {"Autocast": "bfloat16"}),
        (
            "skewed-lengths",
            "padding",
            {"group_by_length": True},
            "batch_sampler",
            {"Sampler": "LengthGroupedSampler"},
        ),
    ],
)
def test_a_remedy_has_a_value_and_follows_the_settings(advised, name, code, change, words, ruled_out_by):
    finding = advised(name)[code]
    assert change.items() <= finding.change.items() and words in finding.remedy and not finding.is_ceiling

    other = advised(name, **ruled_out_by).get(code)
    assert other is None or not other.change


@pytest.mark.parametrize(
    ("name", "untouched"),
    [
        ("one-thread-beside-neighbour", {"threads"}),
        ("two-threads-beside-neighbour", {"threads"}),
        ("workers-are-the-bottleneck", {"num_workers", "persistent_workers"}),
        ("large-adam", {"autocast", "quantize"}),
    ],
)
def test_what_would_not_help_is_not_advised(advised, name, untouched):
    assert not untouched & {key for finding in advised(name).values() for key in finding.change}


def test_too_many_threads_are_found_without_samples(fixed_recording):
    run = open_selection(fixed_recording("faulty-oversubscribed")).run
    unsampled = run.edited(
        lambda info: info, lambda name, table: take(table, slice(0)) if name == "run_samples" else table, []
    )

    [finding] = [own for own in advice(Selection(unsampled)) if own.code == "oversubscribed"]
    assert finding.is_ceiling


def test_bfloat16_is_estimated_only_with_amx(advised, fixed_recording, monkeypatch):
    [machine] = open_selection(fixed_recording("serving-transformer")).machines

    def with_extensions(*names):
        monkeypatch.setattr(Selection, "machines", [replace(machine, vector_extensions=names)])
        return advised("serving-transformer").get("bfloat16")

    assert with_extensions("AVX2", "AVX-512") is None
    assert with_extensions("AVX-512 BF16").is_ceiling


@pytest.mark.parametrize("batch_size", [4, 16])
@pytest.mark.parametrize("spread", ["skewed", "even", "narrow"])
def test_samples_lengths_are_told_from_their_batches_longest(spread, batch_size):
    random, shape = np.random.default_rng(0), (200, batch_size)
    lengths = {
        "skewed": np.minimum(random.lognormal(3.4, 0.7, shape).round() + 4, 128),
        "even": random.integers(8, 96, shape),
        "narrow": random.integers(100, 128, shape),
    }[spread]
    padded = lengths.max(axis=1).astype(float)

    estimated, padding = (
        padded.mean() - sample_lengths(padded, batch_size).mean(),
        padded.mean() - lengths.mean(),
    )
    assert 0.4 * padding < estimated < 1.2 * padding
