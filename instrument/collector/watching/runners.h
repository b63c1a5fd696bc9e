/* The program's threads and processes that keep a CPU busy. Each CPU has neighbours of its own, and one that has just
 * been woken is slow, so the probe visits those on which the program is running, in turn. */
#pragma once

#include <stdint.h>

/* A thread or process is busy if it takes a CPU for one part in so many of a round. */
#define BUSY_PARTS 4

/* Starts the list anew, with this process's threads that were busy in the time since the last call. */
void runners_list_threads(uint64_t elapsed_ns);
void runners_add_process(int pid);
/* Another process's CPU is given only while this one waits. -1 if none is running. */
int runners_next_cpu(void);
