"""The frontend and a report's contents as one file."""

import base64
import hashlib
from importlib.resources import files

import pyarrow as pa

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


def _compressed(contents: bytes, level: int) -> bytes:
    """Answers repeat each other's rows, further apart than gzip looks."""
    return bytes(pa.Codec("zstd", level).compress(contents, asbytes=True))


def size_in_page(contents: bytes) -> int:
    """An estimate, which is quicker to get than the page."""
    return len(base64.b64encode(_compressed(contents, 3)))


def html(contents: bytes) -> bytes:
    """The contents go in as Base64, so no name in them can end an element."""
    script = files("tb_itt_plugin").joinpath("static/index.js").read_text(encoding="utf-8")
    return _PAGE.format(
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        contents=base64.b64encode(_compressed(contents, 12)).decode(),
        script=script,
    ).encode()
