"""The recorder starts this with its capture and its process ID. Nothing depends on how it ends."""

import os
import signal
import sys
from pathlib import Path

from tb_itt_plugin.model.own_process import load_less

# Before all else. The kernel then takes the CPU away as soon as anything else wants it.
os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
# If memory runs out, this is what gets killed.
Path("/proc/self/oom_score_adj").write_text("1000")
load_less()
for number in (signal.SIGTERM, signal.SIGHUP):
    # As an exception, which removes what is half built.
    signal.signal(number, signal.default_int_handler)

from tb_itt_plugin.ingest.following.room import Room  # noqa: E402

capture, pid = Path(sys.argv[1]), int(sys.argv[2])
room = Room(capture, pid)
# Until there is some, this process stays small.
room.wait()
# The first process of a container adopts all others, and would count this one among its workers.
if room.is_recording() and os.getppid() != pid:
    from tb_itt_plugin.ingest.following.rounds import follow

    follow(capture, room)
