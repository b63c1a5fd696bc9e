"""The one sentence."""

from dataclasses import replace

from tb_itt_plugin.analysis.compare.result import Cause, Comparison, RichText
from tb_itt_plugin.model.quantities import quantity

_MOST_CAUSES = 3
_LEAST_SHARE = 0.08
# Set-up that changes the speed of everything, and so belongs in the sentence.
_DECISIVE = ("CPU", "Usable CPUs", "Intra-op threads", "PyTorch", "PyTorch kernels", "oneDNN", "Batch size")


def joined(*texts: RichText) -> RichText:
    whole = [""]
    for rich in filter(None, texts):
        whole[-1] += rich[0]
        whole += rich[1:]
        if len(whole) % 2 == 0:
            whole.append("")
    return whole


def signed_seconds(delta_s: float) -> str:
    return ("+" if delta_s > 0 else "") + quantity(delta_s, "s")


def cause_text(cause: Cause, unit: str | None) -> RichText:
    """What a cause is, where, and since when."""
    in_phase = [f" in {cause.phase} steps"] if cause.phase not in (None, unit) else []
    since = [f", from epoch {cause.first_epoch} on"] if cause.starts_late else []
    return joined(cause.subject, in_phase, cause.remark, since)


def headline(result: Comparison) -> RichText:
    first, second, delta_s = ["", result.before_name], ["", result.after_name], result.delta_s
    if delta_s is None:
        opening = joined(["The whole time of "], second, [" cannot be compared with that of "], first)
        return joined(opening, _list(result, ": ", None), ["."])
    size = quantity(abs(delta_s), "s") + (" a step" if result.unit else " in all")
    share = (
        ""
        if result.delta_pct is None
        else f" ({result.delta_pct:+.{0 if abs(result.delta_pct) >= 10 else 1}f}%)"
    )
    measured = f"{size} {'slower' if delta_s > 0 else 'faster'} than "
    if result.verdict == "unchanged":
        body = joined(second, [" is as fast as "], first, [share])
    elif result.verdict == "inconclusive":
        body = joined(
            second,
            [f" measured {measured}"],
            first,
            [f"{share}, but that is inconclusive"],
            _why_inconclusive(result),
        )
    elif (delta_s > 0) == (result.verdict == "slower"):
        body = joined(second, [f" is {measured}"], first, [share], _list(result, ": ", delta_s > 0))
    else:
        hidden = f", though the machine hid it and it measured {size} {'slower' if delta_s > 0 else 'faster'}"
        body = joined(
            second, [f" has {result.verdict} code than "], first, [hidden], _list(result, ": ", delta_s <= 0)
        )
    setup = [each for each in result.setup if each.label in _DECISIVE and each.before and each.after]
    for index, each in enumerate(setup):
        lead = ", " if index else ". The set-up differs: "
        body = joined(body, [f"{lead}{each.label} from ", str(each.before), " to ", str(each.after)])
    return joined(body, ["."])


def _why_inconclusive(result: Comparison) -> RichText:
    delta_s = result.delta_s or 0
    if not result.unit:
        return joined([", as noise cannot be judged without steps"], _list(result, "; ", delta_s > 0))
    machine = next((cause for cause in result.causes if cause.kind == "machine"), None)
    code = replace(result, causes=[cause for cause in result.causes if cause.kind == "code"])
    if machine and abs(machine.delta_s) > abs(delta_s) / 2:
        return joined([": "], _clause(machine, result.unit), _list(code, "; of the code, ", None))
    return (
        _list(code, "; what did change: ", None) if code.causes else [": no change stands out from the noise"]
    )


def _list(result: Comparison, lead: str, grew: bool | None) -> RichText:
    causes = [
        cause
        for cause in _over_phases(result.causes, result.unit)
        if cause.kind != "rest" and grew in (None, cause.delta_s > 0)
    ]
    largest_s = max((abs(cause.delta_s) for cause in causes), default=0)
    causes = [*causes[:1], *(cause for cause in causes[1:] if abs(cause.delta_s) >= _LEAST_SHARE * largest_s)]
    del causes[_MOST_CAUSES:]
    separators = [lead, *["; "] * (len(causes) - 2), "; and " if len(causes) > 2 else ", and "]
    return joined(
        *(
            joined([separator], _clause(cause, result.unit, grew is None))
            for separator, cause in zip(separators, causes, strict=False)
        )
    )


def _clause(cause: Cause, unit: str | None, signed: bool = False) -> RichText:
    size = signed_seconds(cause.delta_s) if signed else quantity(abs(cause.delta_s), "s")
    return joined([f"{size} is "], cause_text(cause, unit))


def _over_phases(causes: list[Cause], unit: str | None) -> list[Cause]:
    """What changed in training and in testing alike is said once."""
    merged: dict[object, Cause] = {}
    for cause in causes:
        key = tuple(cause.subject) if unit else cause.id
        earlier = merged.get(key)
        merged[key] = (
            replace(earlier, delta_s=earlier.delta_s + cause.delta_s, phase=unit) if earlier else cause
        )
    return sorted(merged.values(), key=lambda cause: (cause.kind != "code", -abs(cause.delta_s)))
