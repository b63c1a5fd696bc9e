/* A fixed piece of work, whose time tells how fast a CPU is at this moment. */
#pragma once

#include <stdint.h>

/* Times of different versions cannot be compared. Raise it with any change to what is timed. */
#define PROBE_VERSION 2

/* Moves the calling thread to that CPU for about 30 µs. Gives 0 if it cannot. */
uint64_t probe_ns(int cpu);
