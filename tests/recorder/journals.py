import json
import zlib


def rewrite_journal(path, change):
    """`change` takes each entry and gives what replaces it."""
    texts = [json.dumps(change(json.loads(line[9:]))).encode() for line in path.read_bytes().splitlines()]
    path.write_bytes(b"".join(b"%08x %s\n" % (zlib.crc32(text), text) for text in texts))
