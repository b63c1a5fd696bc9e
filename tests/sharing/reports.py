import base64
import re

import pyarrow as pa


def decoded(report):
    """What a report holds, as JSON text."""
    packed = base64.b64decode(re.search(r'id="tb-itt-report">([^<]*)<', report.read_text())[1])
    return pa.CompressedInputStream(pa.BufferReader(packed), "zstd").read().decode()
