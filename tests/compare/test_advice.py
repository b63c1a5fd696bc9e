"""Each rule has a recording of a real program that triggers it, and of a mended one that does not."""

import pytest

from benchmarks.advice.names import CODES
from tb_itt_plugin.analysis.advice import advice
from tb_itt_plugin.runs.paths import open_selection


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize("state", ["faulty", "mended"])
def test_a_rule_tells_a_fault_from_its_mending(fixed_recording, code, state):
    findings = advice(open_selection(fixed_recording(f"{state}-{code}")))

    assert (code in [finding.code for finding in findings]) == (state == "faulty"), findings
    assert findings == sorted(findings, key=lambda finding: -finding.saving_s)
    assert all(finding.evidence and finding.remedy and finding.link["view"] for finding in findings)


def test_a_healthy_run_gets_no_advice(fixed_recording):
    assert advice(open_selection(fixed_recording("healthy"))) == []
