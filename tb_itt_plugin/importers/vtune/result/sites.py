"""The function in which each sample was taken."""

import re

import numpy as np

from tb_itt_plugin.importers.vtune.result.database import NONE, Database
from tb_itt_plugin.model.recording import Ids, Ints, Mask
from tb_itt_plugin.model.sites import Site, SiteKind, kind_of

# "[Loop at line 17 in f]" and "[Loop@0x82870 in f]". VTune's own reports count these as f.
_LOOP = re.compile(r"\[Loop(?: at line \d+|@0x[0-9a-fA-F]+) in (.*)\]", re.DOTALL)
_UNKNOWN = "[Unknown]"


class Sites:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._ids: dict[Site, int] = {}
        self._site_of_place: dict[tuple[int, int, int], int] = {}
        link = database.link
        self._callsite, self._location = link("dd_sample", "callsite"), link("dd_callsite", "code_loc")
        self._range, self._segment = (
            link("dd_code_location", "func_range"),
            link("dd_code_location", "mod_seg"),
        )
        self._instance = link("dd_function_range", "func_inst")
        self._function = link("dd_function_instance", "function")
        self._module = link("dd_module_segment", "mod_file")
        self._state = link("dd_sample", "thread_state")
        self._functions = database.records("dd_function", "name", "subtype")
        self._modules = database.records("dd_module_file", "bin_name")
        self._spin_states = self._rows_named("dd_thread_state", "%Spin")
        self._wait_states = self._rows_named("dd_thread_state", "%Wait")
        self._busy_waits = self._rows_named("dd_function_subtype", "%BusyWait")

    def all(self) -> list[Site]:
        return list(self._ids)

    def of_samples(self, samples: Ints) -> Ids:
        distinct, position = np.unique(samples, return_inverse=True)
        location = self._location(self._callsite(distinct))
        function = self._function(self._instance(self._range(location)))
        module = self._module(self._segment(location))
        spinning = np.isin(self._state(distinct), self._spin_states)
        places = zip(function.tolist(), module.tolist(), spinning.tolist(), strict=True)
        return np.array([self._site(place) for place in places], np.int32)[position]

    def is_off_cpu(self, samples: Ints) -> Mask:
        return np.isin(self._state(samples), self._wait_states)

    def _site(self, place: tuple[int, int, int]) -> int:
        if place not in self._site_of_place:
            function, module, spinning = place
            name, subtype = self._functions.get(function, (None, NONE))
            name, library = str(name or _UNKNOWN), str(self._modules.get(module, [None])[0] or "")
            name = loop[1] if (loop := _LOOP.fullmatch(name)) else name
            spins = spinning or subtype in self._busy_waits
            site = Site(name, library, SiteKind.SPIN if spins else kind_of(library))
            self._site_of_place[place] = self._ids.setdefault(site, len(self._ids))
        return self._site_of_place[place]

    def _rows_named(self, table: str, prefix: str) -> list[int]:
        names = self._database.records(table, "name")
        return [rowid for rowid, (name,) in names.items() if str(name).startswith(prefix)]
