"""Runs an unedited program, and times its loop with nothing of tb-itt's: `python stopwatch.py OUT PROGRAM ARGS...`

The loop begins as the loader that feeds the first step starts, or else with the first `zero_grad` or call of a model.
It ends with the last return of a model, an optimizer or a loader.
"""

import json
import runpy
import sys
import time
from pathlib import Path
from typing import Any

_marks_s: dict[str, float] = {}


def _note_starts(loader_class: Any) -> None:
    iterate = loader_class.__iter__

    def starting(loader: Any) -> Any:
        _marks_s["loader"] = time.perf_counter()
        return iterate(loader)

    loader_class.__iter__ = starting


def _note_first_call(owner: Any, name: str) -> None:
    """A hook of torch's would come after the recorder's, and miss what that does as a step begins."""
    original = getattr(owner, name)

    def first_call(*args: Any, **kwargs: Any) -> Any:
        # Quantizing a model calls modules too.
        if type(args[0]).__module__ == "torch.ao.quantization.observer":
            return original(*args, **kwargs)
        _marks_s.setdefault("first", _marks_s.get("loader", time.perf_counter()))
        setattr(owner, name, original)
        return original(*args, **kwargs)

    setattr(owner, name, first_call)


def _note_end(*arguments: object) -> None:
    _marks_s["last"] = time.perf_counter()


def _note_exhaustion(iterator_class: Any) -> None:
    fetch = iterator_class.__next__

    def fetching(iterator: Any) -> Any:
        try:
            return fetch(iterator)
        except StopIteration:
            _note_end()
            raise

    iterator_class.__next__ = fetching


def main() -> None:
    import torch
    from torch.optim.optimizer import register_optimizer_step_post_hook

    out, *sys.argv = sys.argv[1:]
    _note_starts(torch.utils.data.DataLoader)
    _note_first_call(torch.nn.Module, "__call__")
    _note_first_call(torch.optim.Optimizer, "zero_grad")
    torch.nn.modules.module.register_module_forward_hook(_note_end)
    register_optimizer_step_post_hook(_note_end)
    _note_exhaustion(torch.utils.data.dataloader._BaseDataLoaderIter)
    runpy.run_path(sys.argv[0], run_name="__main__")
    Path(out).write_text(json.dumps({"loop_s": _marks_s["last"] - _marks_s["first"]}))


if __name__ == "__main__":
    main()
