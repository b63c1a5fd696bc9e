"""What sampled threads, and the ways in which they are blocked, are called."""

from tb_itt_plugin.runs import stacks
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.timeline.tracks import tracks_by_id

# By the columns of `stacks.Times`.
BLOCKS = {"sleep_ns": "sleep", "io_ns": "I/O", "lock_ns": "lock", "gil_ns": "GIL", "blocked_ns": "other"}


def thread_title(thread: stacks.PythonThread) -> str:
    return "Main thread" if thread.place == "main" else thread.name or f"Thread {thread.tid}"


def leading_threads(run: Run) -> set[int]:
    """Those that run steps. In a rank that has none, the main threads."""
    tracks, threads = tracks_by_id(run), stacks.python_threads(run)
    stepping = [own for own in threads if own.track in tracks and tracks[own.track].leads]
    stepping = [own for own in stepping if own.place != "worker"]
    ranks = {own.rank for own in stepping}
    mains = [own for own in threads if own.place == "main" and own.rank not in ranks]
    return {own.python_thread for own in (*stepping, *mains)}
