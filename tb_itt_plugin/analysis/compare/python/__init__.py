"""Puts the user's functions in the place of causes that lie in Python.

The clock says how large a change is, since it is exact. Samples of stacks only say whose it is.
"""

from dataclasses import replace

from tb_itt_plugin.analysis.compare.keys import GAP, WAIT, Key
from tb_itt_plugin.analysis.compare.python.functions import STANDARD_ERRORS, ChangedFunction, FunctionSearch
from tb_itt_plugin.analysis.compare.python.samples import Region, Site
from tb_itt_plugin.analysis.compare.python.wording import as_function
from tb_itt_plugin.analysis.compare.result import Cause

# Of the cause that it is to explain.
_LEAST_SHARE = 0.2
_NEARLY_ALL = 0.8
_MOST_WITHOUT_DETAIL = 1.5


def region_of(keys: list[Key]) -> Region | None:
    if keys in ([GAP], [WAIT]):
        return "gap" if keys == [GAP] else "wait"
    return None if any(key.role in ("op", "wait", "epoch") for key in keys) else "code"


def in_functions(
    part: Cause,
    region: Region | None,
    keys: list[Key],
    search: FunctionSearch,
    weight: float,
    errors: float = STANDARD_ERRORS,
) -> list[tuple[Cause, ChangedFunction | None]]:
    """They add up to `part`. The last is what no function explains of it, if that is much."""
    if not (region and part.delta_s):
        return [(part, None)]
    sign, left_s = part.delta_s / abs(part.delta_s), abs(part.delta_s)
    causes: list[tuple[Cause, ChangedFunction | None]] = []

    def holds(site: Site) -> bool:
        return region != "code" or site.key in keys

    def fits(found: ChangedFunction) -> bool:
        return weight * abs(found.whole.delta_s) >= _LEAST_SHARE * abs(part.delta_s)

    def fits_without_detail(found: ChangedFunction) -> bool:
        """There a function's time includes that of its ops, and no module is known."""
        size_s = weight * abs(found.whole.delta_s)
        return left_s / _MOST_WITHOUT_DETAIL <= size_s <= left_s * _MOST_WITHOUT_DETAIL

    tries = [search.changed((region,), sign, fits, holds, only_detailed=region == "code", errors=errors)]
    tries += [search.changed((region,), sign, fits_without_detail, errors=errors)] * (region == "code")
    for found in (found for own in tries for found in own):
        size_s, margin_s = weight * abs(found.whole.delta_s), weight * found.whole.sampling_margin_s
        cause = as_function(part, found, region)
        # Workers run side by side and ahead, so their time is no measure of the wait.
        is_all = size_s + margin_s / 2 >= left_s or size_s >= _NEARLY_ALL * left_s or found.in_worker
        if is_all:
            return [*causes, (_sized(cause, sign * left_s, margin_s) if causes else cause, found)]
        causes.append((_sized(cause, sign * size_s, margin_s), found))
        left_s -= size_s
    return [*causes, (_sized(part, sign * left_s, None) if causes else part, None)]


def merged(causes: list[Cause]) -> list[Cause]:
    """A function that changed is one cause, in however many places it runs."""
    found: dict[object, Cause] = {}
    for index, cause in enumerate(sorted(causes, key=lambda own: -abs(own.delta_s))):
        key = cause.id if cause.part_name else index
        if first := found.get(key):
            both = first.interval_s and cause.interval_s and (first.interval_s, cause.interval_s)
            cause = replace(
                first,
                delta_s=first.delta_s + cause.delta_s,
                remark=first.remark if first.category != "python" else [", in several places"],
                module=first.module if first.module == cause.module else None,
                before_s=None,
                after_s=None,
                interval_s=(both[0][0] + both[1][0], both[0][1] + both[1][1]) if both else None,
                timings=[],
            )
        found[key] = cause
    return list(found.values())


def _sized(cause: Cause, delta_s: float, margin_s: float | None) -> Cause:
    interval_s = (delta_s - margin_s, delta_s + margin_s) if margin_s and cause.interval_s else None
    return replace(cause, delta_s=delta_s, before_s=None, after_s=None, interval_s=interval_s)
