"""Sets up a process that runs only our code. It must come before numpy and pyarrow are imported."""

import atexit
import gc
import os
import sys


class _WithoutExtras:
    """pyarrow imports pandas and its clients for clouds if it can, which takes longer than reading a small run."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in ("pandas", "pyarrow._azurefs", "pyarrow._gcsfs", "pyarrow._hdfs", "pyarrow._s3fs"):
            raise ModuleNotFoundError(f"This command does not use {name}.", name=name)


def tune_process() -> None:
    """For one that answers a question and ends."""
    from tb_itt_plugin.model.arrays.parallel import allow_forks

    sys.meta_path.insert(0, _WithoutExtras())
    # Its threads would spin beside ours as numpy loads, with no matrices to multiply.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    allow_forks()
    # It makes many objects and few cycles.
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)
