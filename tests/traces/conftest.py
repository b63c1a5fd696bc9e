import pytest

from tb_itt_plugin.importers.chrome.decoding import blocks
from tests.traces.synthetic import trace_text


@pytest.fixture
def write(tmp_path):
    """Writes a list of events, or text, or bytes."""

    def write(content, name="trace.json", **envelope):
        if isinstance(content, list):
            content = trace_text(content, **envelope)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(params=[61, blocks.BLOCK_BYTES])
def any_block_size(request, monkeypatch):
    """Small blocks take a small file through the cuts that a big one meets."""
    monkeypatch.setattr(blocks, "BLOCK_BYTES", request.param)
