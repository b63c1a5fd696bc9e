/* Steps without ops, each of whose edges is one call. Only one thread makes them, and it holds Python's lock. */
#pragma once

#include <stdint.h>

void light_begin_wait(void);
/* Ends the wait, if one has begun. */
void light_begin_step(void);
/* A line of the file `inputs`, or a negative number for none. */
void light_note_inputs(long long line);
/* Gives its length, the wait included. */
uint64_t light_end_step(void);
