"""Runs a program under VTune. The whole result stays in the run, so VTune can open it too."""

import glob
import sys

from tb_itt._for_viewer import OWN_COLLECTOR_VARIABLES
from tb_itt_plugin import importers, logdir
from tb_itt_plugin.collect import vtune
from tb_itt_plugin.collect.copies import import_source
from tb_itt_plugin.collect.program import run_program
from tb_itt_plugin.collect.recorded import Plan
from tb_itt_plugin.model.notices import InputError
from tb_itt_plugin.model.text.printable import printable


def run_under_vtune(program: list[str], plan: Plan, analysis: str, max_bytes: int | None) -> int:
    result = plan.run / logdir.CAPTURES / vtune.new_result_name(analysis)
    environment = {
        name: value for name, value in plan.environment.items() if name not in OWN_COLLECTOR_VARIABLES
    }
    command = vtune.collect_command(analysis, result, max_bytes, program)
    try:
        result.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{plan.run} cannot be written: {error.strerror}.") from error
    status = run_program(command, environment, plan.stopper)

    # Inside an MPI job, VTune adds the host's name to the folder's.
    folders = [result, *result.parent.glob(f"{glob.escape(result.name)}.*")]
    try:
        source = next(filter(None, map(importers.recognise, folders)), None)
        if source is None:
            raise InputError("VTune left no result; see its messages above.")
        import_source(source, plan.run)
    except InputError as error:
        if not status:
            raise
        # The program's own failure is the status that its caller needs.
        print(f"tb-itt: {printable(str(error))}", file=sys.stderr)
    return status
