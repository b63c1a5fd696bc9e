"""Growth in words, which say no more than the evidence does."""

from tb_itt_plugin.analysis.memory.growth import Growth, Leak
from tb_itt_plugin.analysis.memory.places import Keeper, Place
from tb_itt_plugin.model.text.quantities import quantity

_PARTS = {"data_wait": "while data is loaded", "step": "inside the steps", "between_steps": "between steps"}
_TITLES = {
    "graphs": "Tensors are kept with their graphs",
    "container": "A cache or list grows without a bound",
    "copies": "Loader workers copy their parent's memory",
    "unknown": "Memory grows steadily",
}
_REMEDIES = {
    "graphs": "Keep `loss.item()` or `loss.detach()` instead, and evaluate under `torch.no_grad()`.",
    "container": "Give it a bound, as `functools.lru_cache(maxsize=...)` does, or check that all of it fits.",
    "copies": "Reading a Python object changes its reference count, which copies its page. Keep a dataset's large "
    "lists and dictionaries in a NumPy array, a tensor or an Arrow table.",
    "unknown": "Look for what is kept from step to step: tensors with their graphs, a cache, or a library's own. "
    "If there is none, the heap may be fragmenting, which jemalloc or tcmalloc in `LD_PRELOAD` can stop.",
}


def title(leak: Leak) -> str:
    return _TITLES[leak.kind]


def remedy(leak: Leak) -> str:
    return _REMEDIES[leak.kind]


def evidence(leak: Leak, phase: str, has_ranks: bool) -> str:
    rate = f"{quantity(leak.bytes_per_step, 'bytes')} a {phase} step"
    process = f"rank {leak.rank}" if has_ranks else "the main process"
    if not leak.workers:
        sentences = [f"{process.capitalize()} grows by {rate}.", *map(_kept, leak.keepers)]
        if leak.places:
            sentences.append(f"The new pages are first used {' and '.join(map(_used, leak.places))}.")
        return " ".join(sentences)
    who = (
        f"The {leak.workers} workers of {process} grow"
        if leak.workers > 1
        else f"The worker of {process} grows"
    )
    how = ", by copying pages that were shared with that process" if leak.kind == "copies" else ""
    end = " The memory comes back each time that workers are made anew." if leak.restarts else ""
    if leak.ceiling_bytes:
        end = f" At most {quantity(leak.ceiling_bytes, 'bytes')} is left to copy."
    return f"{who} by {rate}{how}.{end}"


def outlook(growth: Growth) -> str:
    if growth.steps_to_limit is None:
        return ""
    steps = quantity(float(f"{growth.steps_to_limit:.2g}") // 1, "count")
    return (
        f"At this rate the limit of {quantity(growth.limit_bytes, 'bytes')} is reached within {steps} more steps, "
        f"or {quantity(growth.seconds_to_limit, 's')}."
    )


def _kept(keeper: Keeper) -> str:
    variable = f"`{keeper.name}` in `{keeper.place}`"
    if keeper.kind == "graph":
        return f"The tensor {variable} holds on to the graphs of earlier steps."
    count = f"{keeper.items_per_step:,.0f}" if keeper.items_per_step > 9.5 else f"{keeper.items_per_step:.2g}"
    gains = f"{variable} gains {count} item{'' if count == '1' else 's'} a step"
    if keeper.kind == "graphs":
        return f"{gains}, and holds tensors with their autograd graphs."
    return f"{gains}, or about {quantity(keeper.bytes_per_step, 'bytes')}."


def _used(place: Place) -> str:
    if place.kind == "part":
        return f"{_PARTS[place.name]} ({place.share_pct:.0f}%)"
    return f"in `{place.name}`{f' at `{place.source}`' if place.source else ''} ({place.share_pct:.0f}%)"
