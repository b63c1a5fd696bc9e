/* A thread that watches the memory of this process, and of those that descend from it. */
#pragma once

/* Before the capture closes. */
void memory_stop(void);
