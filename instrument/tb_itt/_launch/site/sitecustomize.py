"""`tb-itt run` puts this folder on PYTHONPATH, so that every Python process starts here.

That Python may be any, with nothing of ours installed. It gets the launcher's `tb_itt`, and no other package.
"""

import os
import sys

_SITE = os.path.dirname(os.path.abspath(__file__))
_PACKAGE = os.path.dirname(os.path.dirname(_SITE))


def _run_the_hidden_one():
    # type: () -> None
    """This file stands in the way of the environment's own."""
    own = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", own)


def _start_recording():
    # type: () -> None
    import importlib.util

    spec = importlib.util.spec_from_file_location("tb_itt", os.path.join(_PACKAGE, "__init__.py"))
    if "tb_itt" not in sys.modules and spec and spec.loader:
        sys.modules["tb_itt"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["tb_itt"])
    importlib.import_module("tb_itt._launch.boot").boot()


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _SITE]
try:
    _run_the_hidden_one()
finally:
    if sys.version_info >= (3, 10):
        _start_recording()
    else:
        sys.stderr.write(
            "tb-itt: " + sys.executable + " is not recorded, since it is older than Python 3.10.\n"
        )
