"""A program that prints the most arithmetic and memory traffic that this machine gives a number of threads."""

import ctypes
import json
import mmap
import sys
import threading
import time
from collections.abc import Callable

# Larger than most last-level caches.
_STREAM_BYTES = 192 * 2**20
_ROUNDS = 1_000_000
_TRIES = 5


def _best_rate(threads: int, work: Callable[[int], float]) -> float:
    """`work` takes a thread's number, and gives how much it did."""
    barrier = threading.Barrier(threads)
    tries: list[list[tuple[float, float, float]]] = [[] for _ in range(_TRIES)]

    def run(number: int) -> None:
        for own in tries:
            barrier.wait()
            own.append((time.perf_counter(), work(number), time.perf_counter()))

    team = [threading.Thread(target=run, args=(number,)) for number in range(threads)]
    for thread in team:
        thread.start()
    for thread in team:
        thread.join()
    columns = (zip(*own, strict=True) for own in tries)
    return max(sum(amounts) / (max(ends) - min(starts)) for starts, amounts, ends in columns)  # type: ignore[no-any-return]


def _measure(library: str, threads: int) -> dict[str, float]:
    loops = ctypes.CDLL(library)
    loops.tbitt_multiply_add.restype = loops.tbitt_stream.restype = ctypes.c_double
    buffer = mmap.mmap(-1, _STREAM_BYTES, mmap.MAP_PRIVATE)
    start, share = (
        ctypes.addressof(ctypes.c_char.from_buffer(buffer)),
        _STREAM_BYTES // threads // 4096 * 4096,
    )
    # Pages that were never written would all be one page of zeros.
    ctypes.memset(start, 0, _STREAM_BYTES)
    return {
        "threads": threads,
        "flop_per_s": _best_rate(threads, lambda _: loops.tbitt_multiply_add(ctypes.c_size_t(_ROUNDS))),
        "bytes_per_s": _best_rate(
            threads,
            lambda number: loops.tbitt_stream(
                ctypes.c_void_p(start + number * share), ctypes.c_size_t(share)
            ),
        ),
    }


if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1], int(sys.argv[2]))))
