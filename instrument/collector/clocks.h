/* What the kernel counts for the whole process, read around each step. It needs no permission. */
#pragma once

#include <stdbool.h>

enum reading { USER_S, KERNEL_S, PAGE_FAULTS, CONTEXT_SWITCHES, CORE_WAIT_S, READINGS };

/* Callers take turns: they hold Python's lock. What the system does not give is NaN. */
void clocks_read(double now[READINGS]);
/* Turns a step's start into what has been counted since, and leaves that out of the step around this one. */
void clocks_stop(double clocks[READINGS], double outer_start[READINGS]);
/* Writes that as the step's readings. */
void clocks_keep(const double counted[READINGS], bool has_ops);
void clocks_close(void);
