"""Compiles the ITT collector into the wheel. Without it the viewer still installs."""

import os
import platform
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARY = "libtb_itt_collector.so"
FLAGS = [
    *("-std=gnu11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra"),
    *("-shared", "-fPIC", "-fvisibility=hidden", "-pthread"),
    # Loaders unload their collector at exit, while threads may still be inside it.
    "-Wl,-z,nodelete",
]


def compile_collector(root: Path, library: Path) -> None:
    """Honours CC and CFLAGS. Replaces the library whole, since a running process may have it mapped."""
    sources = sorted((root / "instrument" / "collector").glob("*.c"))
    compiler = shlex.split(os.environ.get("CC") or "cc")
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        built = Path(folder) / LIBRARY
        flags = [*FLAGS, *shlex.split(os.environ.get("CFLAGS", ""))]
        subprocess.run([*compiler, *flags, "-o", built, *sources], check=True)
        built.replace(library)


class CollectorHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        if (sys.platform, platform.machine()) != ("linux", "x86_64"):
            return
        root = Path(self.root)
        editable = version == "editable"
        library = (root / "instrument" / "tb_itt" if editable else Path(self._scratch.name)) / LIBRARY
        try:
            compile_collector(root, library)
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"Building tb-itt without its ITT collector: {error}")
            return
        if not editable:
            build_data["force_include"][str(library)] = f"tb_itt/{LIBRARY}"
            build_data["pure_python"] = False
            # The collector uses no Python API, so one wheel serves every Python.
            build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()


if __name__ == "__main__":
    checkout = Path(__file__).parent
    compile_collector(checkout, checkout / "instrument" / "tb_itt" / LIBRARY)
