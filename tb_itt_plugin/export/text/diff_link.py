"""The address at which TensorBoard shows the comparison that `diff` printed."""

import os
import shlex
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlencode

from tb_itt_plugin import importers, logdir
from tb_itt_plugin.model.sources import is_url
from tb_itt_plugin.runs.paths import parse_selection
from tb_itt_plugin.runs.selection import Selection


class ProofLink(NamedTuple):
    command: str  # That starts TensorBoard.
    address: str


def proof_link(texts: tuple[str, str], selections: list[Selection]) -> ProofLink | None:
    """Takes the texts that named two selections. None unless the tab has each as a run of its own."""
    if any(map(is_url, texts)):
        return None
    folders = [Path(os.path.abspath(parse_selection(text)[0])) for text in texts]  # noqa: PTH100
    if not all(folder.is_dir() and not importers.recognise(folder) for folder in folders):
        return None
    root = Path(os.path.commonpath([folder.parent for folder in folders]))
    if root == root.parent or any(logdir.CAPTURES.as_posix() in folder.as_posix() for folder in folders):
        return None
    keys: dict[str, object] = {"v": 1, "view": "compare"}
    for prefix, folder, selection in zip(("base_", ""), folders, selections, strict=True):
        keys[f"{prefix}run"] = folder.relative_to(root).as_posix()
        keys[f"{prefix}launch"] = selection.run.shown.id
        keys |= {prefix + key: getattr(selection, key) for key in ("epoch", "phase", "rank", "step")}
    pairs = {f"p.itt.{key}": value for key, value in keys.items() if value is not None}
    shown = root.relative_to(Path.cwd()) if root.is_relative_to(Path.cwd()) else root
    address = f"http://localhost:6006/#itt&{urlencode(pairs, quote_via=quote, errors='replace')}"
    return ProofLink(shlex.join(["tb-itt", "view", str(shown)]), address)
