"""All that `tb_itt_plugin` uses of the recorder."""

from tb_itt._backends.choice import collector_obstacle
from tb_itt._backends.library import JIT_VARIABLE, VARIABLE
from tb_itt._capture.cgroup import kill_counter, kills
from tb_itt._capture.journal import checked_line, note_exit
from tb_itt._capture.launches import rank_and_world
from tb_itt._capture.machine import machine_facts, process_identity, process_space
from tb_itt._capture.masking import masked_command, masked_text
from tb_itt._capture.options import Options, checked_options, folder_obstacle, run_folder
from tb_itt._capture.roll import Roll, State
from tb_itt._launch.ending import SIGNAL as END_SIGNAL
from tb_itt._launch.environment import SITE, environment_for
from tb_itt._launch.native import native_capture
from tb_itt._launch.tuning import CHANGES_VARIABLE, TRIAL_VARIABLE

OWN_COLLECTOR_VARIABLES = (VARIABLE, JIT_VARIABLE)

__all__ = [
    "CHANGES_VARIABLE",
    "END_SIGNAL",
    "OWN_COLLECTOR_VARIABLES",
    "SITE",
    "TRIAL_VARIABLE",
    "Options",
    "Roll",
    "State",
    "checked_line",
    "checked_options",
    "collector_obstacle",
    "environment_for",
    "folder_obstacle",
    "kill_counter",
    "kills",
    "machine_facts",
    "masked_command",
    "masked_text",
    "native_capture",
    "note_exit",
    "process_identity",
    "process_space",
    "rank_and_world",
    "run_folder",
]
