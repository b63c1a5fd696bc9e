"""What a trace says outside its list of events.

Torch pastes paths and the user's metadata in here unescaped, so the few values are picked out, not parsed.
"""

import re

from tb_itt_plugin.model.recording import Recording

_BASE_TIME = re.compile(r'"baseTimeNanoseconds"\s*:\s*"?(\d{1,19})\b')
_DISTRIBUTED = r'"distributedInfo"\s*:\s*\{[^{}]{0,4096}?'
_RANK = re.compile(_DISTRIBUTED + r'"rank"\s*:\s*"?(\d{1,9})\b')
_HOST = re.compile(r'"host_name"\s*:\s*"([^"]{1,256})"')
_SETUP = {
    "World size": re.compile(_DISTRIBUTED + r'"world_size"\s*:\s*"?(\d{1,9})\b'),
    "Distributed backend": re.compile(_DISTRIBUTED + r'"backend"\s*:\s*"([^"]{1,256})"'),
    "GPU": re.compile(r'"deviceProperties"\s*:\s*\[\s*\{[^{}]{0,4096}?"name"\s*:\s*"([^"]{1,256})"'),
}
# From 2001 to 2112. An earlier time counts from something else, such as the machine's start.
_UNIX_NS = range(10**18, 45 * 10**17)


def describe(recording: Recording, envelope: bytes, origin_ns: int) -> None:
    text = envelope.decode(errors="replace")
    start_ns = origin_ns + (int(base[1]) if (base := _BASE_TIME.search(text)) else 0)
    recording.start_unix_ns = start_ns if start_ns in _UNIX_NS else None
    if rank := _RANK.search(text):
        recording.rank = int(rank[1])
    if host := _HOST.search(text):
        recording.private["Host"] = host[1]
    for heading, pattern in _SETUP.items():
        if found := pattern.search(text):
            recording.setup[heading] = int(found[1]) if found[1].isdecimal() else found[1]
