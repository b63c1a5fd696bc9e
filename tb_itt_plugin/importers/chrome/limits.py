"""What a trace may not exceed. Each limit is far above real use; docs/traces.md lists them."""

MAX_HEADER_BYTES = 64 << 20
MAX_EVENT_BYTES = 16 << 20
MAX_NAMES = 300_000  # Their table then fits into 1 GB.
MAX_TRACKS = 50_000
MAX_OPEN_RANGES = 30_000
# Beyond this many, a file in which most events are unreadable is not taken for a trace.
MAX_UNREADABLE = 10_000

# Past these, events are kept but lose their details.
MAX_NOTE_SETS_PER_NAME = 4096
MAX_DETAILED_LABELS = 200_000
MAX_NOTES = 32
MAX_TEXT_CHARS = 1000
