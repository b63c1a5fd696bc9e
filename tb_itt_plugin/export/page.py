"""The frontend and a report's contents as one file."""

import base64
import hashlib
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.resources import files

import pyarrow as pa

# Twice as far as zstd looks back. Answers repeat each other's rows, further apart than gzip looks.
_FRAME_BYTES = 8 << 20
# Level 12 takes twice as long, and saves 3%.
_LEVEL = 9
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{digest}'; \
style-src 'unsafe-inline'; img-src data: blob:">
<title>tb-itt report</title>
<link rel="icon" href="data:,">
<noscript>This report needs JavaScript. It needs no network.</noscript>
<script type="application/zstd" id="tb-itt-report">{contents}</script>
<script type="module">{script}</script>
</html>
"""


def _compressed(text: bytes | bytearray, level: int) -> bytes:
    return bytes(pa.Codec("zstd", level).compress(text, asbytes=True))


def size_in_page(text: bytes) -> int:
    """An estimate, which is quicker to get than the page."""
    return len(_compressed(text, 3)) * 4 // 3


class Page:
    """Compresses its contents as they come, on another thread. They may be a hundred times as large as the page."""

    def __init__(self) -> None:
        self._frames: list[Future[bytes]] = []
        self._waiting = bytearray()
        self._background = ThreadPoolExecutor(1)

    def __len__(self) -> int:
        return len(self._frames) * _FRAME_BYTES + len(self._waiting)

    def write(self, text: bytes) -> None:
        rest = memoryview(text)
        while len(rest) >= (room := _FRAME_BYTES - len(self._waiting)):
            self._waiting += rest[:room]
            self._frames.append(self._background.submit(_compressed, self._waiting, _LEVEL))
            self._waiting, rest = bytearray(), rest[room:]
        self._waiting += rest

    def truncate(self, size: int) -> None:
        frames, rest = divmod(size, _FRAME_BYTES)
        if frames < len(self._frames):
            self._waiting = bytearray(pa.decompress(self._frames[frames].result(), _FRAME_BYTES, "zstd"))
        del self._frames[frames:], self._waiting[rest:]

    def html(self, ending: bytes) -> bytes:
        """With an end to its contents, which it does not keep. They go in as Base64, so no name can end an element."""
        frames = [*self._frames, self._background.submit(_compressed, self._waiting, _LEVEL)]
        last = _compressed(ending, _LEVEL)
        script = files("tb_itt_plugin").joinpath("static/index.js").read_text(encoding="utf-8")
        return _PAGE.format(
            digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            contents=base64.b64encode(b"".join([*(own.result() for own in frames), last])).decode(),
            script=script,
        ).encode()

    def close(self) -> None:
        self._background.shutdown(cancel_futures=True)
