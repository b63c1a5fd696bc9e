"""Chains of ops that only call one another, such as `aten::conv2d` to `aten::mkldnn_convolution`."""

from collections.abc import Iterable, Mapping

from tb_itt_plugin.runs.calls.work import Nesting

Op = tuple[str, str]  # A name and a domain.

_NEARLY_ALL = 0.9


def stand_ins(totals_s: Mapping[Op, float], nestings: Iterable[Nesting]) -> dict[Op, Op]:
    """For each other member of a chain, the one that stands for it: the outermost of torch's ops, as users call it.

    An op that several others call is in no chain with them, since its figures are not those of any one.
    """
    inner_of: dict[Op, Op] = {}
    for own in nestings:
        outer, inner = (own.outer, own.outer_domain), (own.inner, own.inner_domain)
        pair_s = totals_s.get(outer), totals_s.get(inner)
        if all(total_s and own.total_s >= _NEARLY_ALL * total_s for total_s in pair_s):
            inner_of[outer] = inner
    found: dict[Op, Op] = {}
    for outermost in sorted(inner_of.keys() - inner_of.values()):
        chain = [outermost]
        while chain[-1] in inner_of and inner_of[chain[-1]] not in chain:
            chain.append(inner_of[chain[-1]])
        shown = next((op for op in chain if op[0].startswith("aten::")), chain[-1])
        found |= {op: shown for op in chain if op != shown}
    return found
