"""VTune's column headings: which name rows, which hold text, and which are metrics that we know.

A heading is a path joined by colons. Its start drifts between versions and analyses, so its end is matched.
"""

import re
from collections import Counter
from collections.abc import Sequence

from tb_itt_plugin.importers.vtune.report.numbers import narrowed

# Finest first: of several grouping columns, the finest names the row.
_GROUPINGS = {
    "address": ("address", "code location"),
    "source line": ("source line",),
    "function": ("function", "source function"),
    "call tree": ("function stack", "source function stack", "call stack"),
    "computing task": (
        "computing task",
        "computing task (gpu)",
        "computing task (npu)",
        "gpu computing task",
    ),
    "task": ("task type", "task", "host task"),
    "domain": ("task domain",),
    "source file": ("source file",),
    "module": ("module",),
    "thread": ("thread",),
    "process": ("process",),
    "core": ("core", "physical core", "logical core", "h/w context"),
    "package": ("package",),
}
GROUPING_ORDER = tuple(_GROUPINGS)
_GROUPING_OF = {heading: grouping for grouping, headings in _GROUPINGS.items() for heading in headings}

_TEXT = {"function (full)", "start address", "module path", "assembly", "source", "source file path"}

# The keys that are fields of a row, then those of the catalogue.
_KEYS = {
    "cpu time": "cpu_s",
    "task time": "total_s",
    "task count": "count",
    "computing task:total time": "total_s",
    "computing task:instance count": "count",
    "computing task time": "total_s",
    "computing task count": "count",
    "total time": "total_s",
    "instance count": "count",
    "elapsed time": "elapsed_s",
    "spin time": "spin_s",
    "cpu time:spin time": "spin_s",
    "clockticks": "cycles",
    "instructions retired": "instructions",
    "loads": "loads",
    "stores": "stores",
    "llc miss count": "llc_misses",
    "average latency (cycles)": "load_latency_cycles",
}
_KEYS_BY_LEAF = {
    "cpi rate": "cpi",
    "average cpu frequency": "frequency_ghz",
    "retiring": "retiring_pct",
    "front-end bound": "front_end_bound_pct",
    "bad speculation": "bad_speculation_pct",
    "back-end bound": "back_end_bound_pct",
    "memory bound": "memory_bound_pct",
    "l1 bound": "l1_bound_pct",
    "l2 bound": "l2_bound_pct",
    "l3 bound": "l3_bound_pct",
    "dram bound": "dram_bound_pct",
    "store bound": "store_bound_pct",
    "core bound": "core_bound_pct",
    "fp scalar": "scalar_pct",
    "128-bit fp vector": "vector_128_pct",
    "256-bit fp vector": "vector_256_pct",
    "512-bit fp vector": "vector_512_pct",
    "amx busy": "amx_pct",
    "vector capacity usage (fpu)": "vector_capacity_pct",
    "vectorization": "vectorization_pct",
    "effective cpu utilization": "cpu_utilization_pct",
    "effective logical core utilization": "cpu_utilization_pct",
    "average cpu usage": "cores_used",
    "average cpu utilization": "cores_used",
    "average effective cpu utilization": "cores_used",
}
# Deeper levels of the top-down tree, which the GUI names without a path or a percent sign.
_OTHER_SHARES = re.compile(
    r"(front-end|memory|l3) (latency|bandwidth)|(local|remote) (dram|memory|cache)|(light|heavy) operations"
    r"|branch (mispredict|resteers)|machine clears|i(cache|tlb) misses|dtlb (store )?overhead|divider|fb full"
    r"|sq full|port utilization|contested accesses|(data|false) sharing|(store|lock) latency|fp arithmetic"
    r"|fp vector|split (loads|stores)|4k aliasing|microcode sequencer|general retirement"
)
# The catalogue's keys are for the main cores.
_OTHER_PROCESSOR = re.compile(r"\b(l?p?e-core|gpu|npu)\b")
_ONLY_VTUNE = re.compile(
    r"(hardware|uncore) event (sample )?count:|(cpu|task|wait) time:|clockticks$|cpi rate$|average task time$"
)
_EVENT = re.compile(r"Hardware Event Count:(.+?)(?::Self)?(?: ?\(([KMGB])\))?", re.I)
_TIME_UNIT = re.compile(r" ?[(\[](s|sec|seconds|ms|us|ns)[)\]]$")


def plain(heading: str) -> str:
    """Without letter case, unit and the mark of a call tree's own column."""
    path = _TIME_UNIT.sub("", " ".join(narrowed(heading).lower().split()))
    return path.replace("(%)", "").strip().removesuffix(":self")


def unit_of(heading: str) -> str:
    heading = narrowed(heading).lower()
    time_unit = _TIME_UNIT.search(heading)
    return "%" if "(%)" in heading else time_unit[1] if time_unit else ""


def levels_of(heading: str) -> list[str]:
    """The GUI heads its first column with every level of the grid: `Task Type / Function / Call Stack`."""
    return [_GROUPING_OF.get(level, level) for level in plain(heading).split(" / ")]


def grouping_of(heading: str) -> str | None:
    first = levels_of(heading)[0]
    return first if plain(heading).split(" / ")[0] in _GROUPING_OF else None


def is_text(heading: str) -> bool:
    return plain(heading) in _TEXT or grouping_of(heading) not in (None, "source line")


def key_of(heading: str) -> str | None:
    path = plain(heading)
    if _OTHER_PROCESSOR.search(path):
        return None
    return _KEYS.get(path) or _KEYS_BY_LEAF.get(path.rpartition(":")[2].strip())


def is_share(heading: str) -> bool:
    """Whether it is in the top-down tree, whose figures some exports give as fractions of 1."""
    return any(
        _KEYS_BY_LEAF.get(part, "").endswith("_pct") or _OTHER_SHARES.fullmatch(part)
        for part in plain(heading).split(":")
    )


def is_count(heading: str) -> bool:
    counts = ("count", "cycles", "instructions", "loads", "stores", "llc_misses")
    return key_of(heading) in counts or plain(heading) in ("source line", "wait count", "pid", "tid")


def event_of(heading: str) -> tuple[str, float] | None:
    """The event that a column counts, and how many of them its unit is."""
    match = _EVENT.fullmatch(heading)
    return (match[1], {"K": 1e3, "M": 1e6, "G": 1e9, "B": 1e9}.get(match[2], 1)) if match else None


def is_header(cells: Sequence[str]) -> bool:
    """Whether these head a table of totals. Common words alone, as in a training log, are not enough."""
    paths = [plain(cell) for cell in cells]
    if len(paths) < 2 or any(re.fullmatch(r"[\d.,]+s?", path) for path in paths):
        return False
    groupings = {grouping_of(cell) for cell in cells}
    if any(_ONLY_VTUNE.match(path) for path in paths):
        return bool(groupings - {None}) or bool(re.fullmatch(r"[A-Z][\w ()/-]{1,60}", cells[0].strip()))
    if "function (full)" in paths and "function" in groupings:
        return True
    common = ("total time", "elapsed time", "loads", "stores", "instance count")
    metrics = [path for path in paths if path == "wait time" or (key_of(path) and path not in common)]
    return bool(groupings - {None}) and bool(metrics or "computing task" in groupings)


def keys_for(headings: Sequence[str]) -> list[str]:
    """A distinct key for each column. Of several with one meaning, the shallowest gets the known key."""
    keys = list(headings)
    for index in sorted(range(len(keys)), key=lambda index: headings[index].count(":")):
        key = key_of(headings[index])
        if key and key not in keys:
            keys[index] = key
    seen: Counter[str] = Counter()
    for index, heading in enumerate(headings):
        seen[heading] += 1
        if keys[index] == heading and seen[heading] > 1:
            keys[index] = f"{heading} [{seen[heading]}]"
    return keys
