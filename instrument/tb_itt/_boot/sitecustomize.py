"""`tb-itt run` puts this folder on PYTHONPATH, so that every Python process starts here."""

import importlib.machinery
import importlib.util
import sys
from pathlib import Path

_here = Path(__file__).parent
sys.path[:] = [entry for entry in sys.path if Path(entry) != _here]

# The one that this file hides.
_spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
if _spec and _spec.loader:
    sys.modules["sitecustomize"] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules["sitecustomize"])

try:
    from tb_itt._launcher import boot
except ImportError:
    print(f"tb-itt: {sys.executable} is not recorded. Install tb-itt in its environment.", file=sys.stderr)
else:
    boot()
