"""What a result says about the machine and the collection."""

from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from tb_itt_plugin.importers.vtune.result.database import Database
from tb_itt_plugin.importers.vtune.result.files import descriptors
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.recording import Recording

_SETUP = {
    "product": "VTune",
    "CPUBrandName": "CPU",
    "processorPackageCount": "Sockets",
    "physicalCoreCount": "Physical cores",
    "logicalCPUCount": "Logical CPUs",
    "isa": "Instruction set",
}
_ANALYSES = {
    "hs": "hotspots",
    "ah": "advanced-hotspots",
    "ue": "uarch-exploration",
    "ge": "general-exploration",
    "macc": "memory-access",
    "hpc": "hpc-performance",
    "tr": "threading",
    "ps": "performance-snapshot",
}


def describe_machine(recording: Recording, folder: Path, database: Database) -> float | None:
    """Fills in the set-up, and returns the CPU's nominal frequency in Hz."""
    described = _descriptor(recording, folder)
    for tag, heading in _SETUP.items():
        if text := described.get(tag):
            recording.setup[heading] = int(text) if text.isdecimal() and len(text) < 10 else text
    if analysis := described.get("at"):
        recording.setup["Analysis"] = _ANALYSES.get(analysis, analysis)
    for name, release in database.records("dd_os_info", "name", "kernel_release").values():
        if name:
            recording.setup["System"] = f"{name} {release or ''}".strip()
    context = dict(database.records("dd_context_value", "key", "value").values())
    for heading, value in (("Host", described.get("hostname")), ("User", context.get("userName"))):
        if value:
            recording.private[heading] = str(value)

    # VTune measures the frequency when it starts; the descriptor has only the one on the label.
    measured = [hz for (hz,) in database.records("dd_marker_info", "cpu_frequency").values()]
    for hz in (*measured, described.get("CPUFrequency", "")):
        with suppress(TypeError, ValueError):
            if 1e8 < float(hz) < 1e11:
                return float(hz)
    return None


def _descriptor(recording: Recording, folder: Path) -> dict[str, str]:
    for path in descriptors(folder):
        try:
            return {element.tag: (element.text or "").strip() for element in ElementTree.parse(path).iter()}
        except (ElementTree.ParseError, LookupError, ValueError):
            text = f"{path.name} is not valid XML, so the machine is not described. Copy the result again."
            recording.notices.append(Notice("vtune-bad-descriptor", text))
    return {}
