"""The runs that a link names. docs/views.md lists its keys."""

from collections.abc import Callable, Mapping
from itertools import zip_longest

Keys = dict[str, str]

_PREFIXES = ("", "base_", "versus_")


def only(keys: Mapping[str, str], *wanted: str, prefix: str = "") -> Keys:
    return {key: keys[prefix + key] for key in wanted if prefix + key in keys}


def trend_runs(link: Keys) -> list[Keys]:
    names, launches = (link.get(key, "").split("\n") for key in ("trend_runs", "trend_launches"))
    return [
        {"run": name} | ({"launch": launch} if launch else {})
        for name, launch in zip_longest(names, launches)
        if name
    ]


def runs_of(link: Keys) -> list[Keys]:
    """Each has `run`, and perhaps `launch`."""
    named = [only(link, "run", "launch", prefix=prefix) for prefix in _PREFIXES if f"{prefix}run" in link]
    return named + trend_runs(link)


def with_runs(link: Keys, replaced: Callable[[Keys], Keys]) -> Keys:
    changed = dict(link)
    for prefix in _PREFIXES:
        if f"{prefix}run" in link:
            new = replaced(only(link, "run", "launch", prefix=prefix))
            changed |= {prefix + key: value for key, value in new.items()}
    if others := list(map(replaced, trend_runs(link))):
        changed["trend_runs"] = "\n".join(own["run"] for own in others)
        changed["trend_launches"] = "\n".join(own.get("launch", "") for own in others)
    return changed
