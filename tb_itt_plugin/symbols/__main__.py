"""Writes the `sites` of a capture within a size, for a recorder that may import no library itself."""

import sys
from pathlib import Path

from tb_itt_plugin.symbols.sites import write_sites

write_sites(Path(sys.argv[1]), int(sys.argv[2]))
