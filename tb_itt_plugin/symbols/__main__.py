"""Writes the `sites` of a capture within a size, for a recorder that may import no library itself."""

import os
import sys
from pathlib import Path

from tb_itt_plugin.model.own_process import tune_process
from tb_itt_plugin.symbols.sites import write_sites

tune_process()
write_sites(Path(sys.argv[1]), int(sys.argv[2]))
# The program is waiting, and taking the libraries apart is slow.
os._exit(0)
