/* What the kernel counts for the whole process, read around each step. It needs no permission. */
#pragma once

#include <stdbool.h>

enum reading { USER_S, KERNEL_S, PAGE_FAULTS, CONTEXT_SWITCHES, CORE_WAIT_S, READINGS };

/* Callers take turns: they hold Python's lock. What the system does not give is NaN. */
void clocks_read(double now[READINGS]);
/* Writes what has been counted since `start` as readings, and leaves it out of the step around this one. */
void clocks_keep(const double start[READINGS], double outer_start[READINGS], bool has_ops);
void clocks_close(void);
