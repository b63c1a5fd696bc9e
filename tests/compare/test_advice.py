"""Each rule has a real program that triggers it, and a mended one that does not."""

import os

import pytest

from tb_itt_plugin.analysis.advice import advice
from tb_itt_plugin.runs.paths import open_selection

pytestmark = pytest.mark.alone

PROGRAM = """
cpus = sorted(os.sched_getaffinity(0))
batches, seen = [one] * 24, []
{setup}
def step():
    {step}
step()
with tb_itt.profile("run") as prof:
    for _ in prof.steps(batches):
        step()
"""
MM = "big = torch.randn(600, 600)"
SLOW_DATA = f"""{MM}
class Slow(torch.utils.data.Dataset):
    def __len__(self): return 24
    def __getitem__(self, index): return time.sleep(0.02) or one
batches = torch.utils.data.DataLoader(Slow(), num_workers=0 if FAULT else 8, prefetch_factor=None if FAULT else 4)
batches = batches if FAULT else [iter(batches), time.sleep(1)][0]"""
CONVOLUTION = """
layout = torch.contiguous_format if FAULT else torch.channels_last
conv = nn.Conv2d(32, 32, 3, groups=32).to(memory_format=layout).requires_grad_(False)
image = torch.randn(8, 32, 64, 64).to(memory_format=layout)"""
# The set-up, then the step.
CASES = {
    "data-loader": (SLOW_DATA, "big @ big @ big @ big"),
    "idle-cores": (f"{MM}; torch.set_num_threads(1 if FAULT else len(cpus))", "big @ big"),
    "blocked": (MM, "big @ big; FAULT and time.sleep(0.05)"),
    "spinning": (
        "torch.set_num_threads(2 if FAULT else 1); row = torch.ones(70_000)",
        "for _ in range(20): row.add_(1); sum(range(40_000))",
    ),
    "oversubscribed": (f"{MM}; torch.set_num_threads(4 * len(cpus) if FAULT else 1)", "big @ big @ big"),
    "page-faults": (
        "large, out = torch.ones(12_000_000), torch.ones(12_000_000)",
        "torch.add(large, 1, out=None if FAULT else out)",
    ),
    "strided-copies": (
        f"{MM}; cube = torch.ones(64, 128, 128)",
        "big @ big; (cube.permute(2, 0, 1) if FAULT else cube).contiguous()",
    ),
    "reorders": (CONVOLUTION, "conv(image)"),
    "slow-kernel": (
        "kind = torch.float64 if FAULT else torch.float32\n"
        "conv, image = nn.Conv2d(16, 16, 3).to(kind), torch.randn(8, 16, 48, 48, dtype=kind)",
        "conv(image)",
    ),
    "memory-bound": (
        f"{MM}; large = torch.ones(4_000_000)",
        "big @ big; [large.mul_(0.5).add_(0.5) for _ in range(12)] if FAULT else large[:1000].mul_(0.5)",
    ),
    "tiny-ops": (
        "rows = torch.randn(500, 64)",
        "[row.cos().sum() for row in rows] if FAULT else rows.cos().sum(1)",
    ),
    "slowing-down": (
        "row = torch.ones(20_000)",
        "seen.append(row); [torch.cat(seen if FAULT else [row] * 12).cos_() for _ in range(9)]",
    ),
}


@pytest.mark.parametrize("code", CASES)
@pytest.mark.parametrize("fault", [True, False], ids=["faulty", "mended"])
def test_a_rule_tells_a_fault_from_its_mending(with_torch, code, fault):
    if code in ("idle-cores", "spinning") and len(os.sched_getaffinity(0)) < 2:
        pytest.skip("it takes two CPUs")
    setup, step = CASES[code]
    result = with_torch(f"FAULT = {fault}" + PROGRAM.format(setup=setup, step=step))
    findings = advice(open_selection(result.run))

    assert (code in [finding.code for finding in findings]) == fault, findings
    assert findings == sorted(findings, key=lambda finding: -finding.saving_s)
    assert all(finding.evidence and finding.remedy and finding.link["view"] for finding in findings)


def test_a_healthy_run_gets_no_advice(with_torch):
    setup = "big = torch.randn(1200, 1200); out = big.clone(); torch.set_num_threads(len(cpus))"
    result = with_torch(PROGRAM.format(setup=setup, step="torch.mm(big, big, out=out)"))

    assert advice(open_selection(result.run)) == []
