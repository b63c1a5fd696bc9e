"""Times a job's ops under collectors that do less than ours, in one process and in short turns.

torch calls a collector through the pointers of its ITT loader, which are null where it found none. They are changed
between turns.
"""

import tb_itt  # isort: skip

import ctypes
import mmap
import random
import tempfile
import time
from pathlib import Path

import torch

from benchmarks.workloads import training_step
from hatch_build import compile_library
from tb_itt._backends import library

_ENTRY_POINTS = ("string_handle_create", "task_begin", "task_end", "formatted_metadata_add")
_EDGES = ("return_at_once", "read_the_counter", "write_a_record")
_RECORD_BYTES = 16
_TIMED_STEPS = 2

Pointers = tuple[int | None, ...]


def _controls(folder: Path, room_bytes: int) -> tuple[dict[str, Pointers], mmap.mmap]:
    """The last one writes into that memory, whose pages are there already."""
    compile_library([Path(__file__).with_name("controls.c")], folder / "controls.so")
    controls = ctypes.CDLL(str(folder / "controls.so"))
    records = mmap.mmap(-1, room_bytes, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)
    ctypes.c_void_p.in_dll(controls, "next_record").value = ctypes.addressof(
        ctypes.c_char.from_buffer(records)
    )

    def addresses(*names: str) -> Pointers:
        return tuple(ctypes.cast(controls[name], ctypes.c_void_p).value for name in names)

    return {edge: addresses("name_as_handle", edge, edge, "return_at_once") for edge in _EDGES}, records


def op_times(kind: str, rounds: int) -> tuple[int, dict[str, list[float]]]:
    """A step's ops and primitives, and for each mode the thread's CPU seconds a step in each round."""
    _, step = training_step(kind)
    loader = ctypes.CDLL(str(Path(torch.__file__).with_name("lib") / "libtorch_cpu.so"))
    slots = [ctypes.c_void_p.in_dll(loader, f"__itt_{name}_ptr__3_0") for name in _ENTRY_POINTS]
    torchs_call, collector, shuffler = torch.nn.Module.__call__, library.load(), random.Random(0)
    with (
        tempfile.TemporaryDirectory() as folder,
        tb_itt.profile(folder, sample_hz=0, python_hz=0, max_bytes=2**34) as prof,
    ):
        step()
        position = collector.tbitt_position()
        step()
        edges = collector.tbitt_position() - position
        controls, _records = _controls(Path(folder), 3 * edges * _RECORD_BYTES * rounds * (_TIMED_STEPS + 1))
        none, ours, our_call = (
            (None,) * len(slots),
            tuple(own.value for own in slots),
            torch.nn.Module.__call__,
        )
        names = ours[:1] + controls[_EDGES[-1]][1:]
        modes = {
            "plain": none,
            "emit_itt": none,
            **controls,
            "names": names,
            "collector": ours,
            "profile": ours,
        }
        times: dict[str, list[float]] = {mode: [] for mode in modes}
        for _ in range(rounds):
            for mode in shuffler.sample(list(modes), len(modes)):
                for slot, pointer in zip(slots, modes[mode], strict=True):
                    slot.value = pointer
                prof._session.ops.switch(mode != "plain")
                torch.nn.Module.__call__ = our_call if mode == "profile" else torchs_call  # type: ignore[method-assign]
                step()
                start_s = time.thread_time()
                for _ in range(_TIMED_STEPS):
                    step()
                times[mode].append((time.thread_time() - start_s) / _TIMED_STEPS)
        for slot, pointer in zip(slots, ours, strict=True):
            slot.value = pointer
    return edges // 2, times
