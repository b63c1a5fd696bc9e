"""A capture names the libraries that are read, so any file may stand in for one."""

import random

from tb_itt_plugin.importers.chrome.decoding.scanner import LIBRARY
from tb_itt_plugin.symbols.elf import Library, open_library


def _symbols(path, build_id):
    with open_library(str(path), build_id, has_just_run=True) as library:
        return library and {own.symbol for own in library.functions_near(range(0, 1 << 16, 8))}


def test_only_the_sampled_build_names_functions_and_damage_raises_nothing(tmp_path):
    with LIBRARY.open("rb") as file:
        build_id = Library(file).build_id
    assert "tbitt_scan" in _symbols(LIBRARY, build_id)
    assert _symbols(LIBRARY, build_id + "00") is None

    whole, damaged, chance = LIBRARY.read_bytes(), tmp_path / "damaged.so", random.Random(0)
    for size in (0, 10, 100, len(whole) - 100):
        damaged.write_bytes(whole[:size])
        assert _symbols(damaged, build_id) is None
    for _ in range(200):
        # The headers lie at both ends.
        data, at = bytearray(whole), chance.randrange(-2000, 800)
        data[at] = 0xFF
        damaged.write_bytes(data)
        assert isinstance(_symbols(damaged, build_id), set | None)
