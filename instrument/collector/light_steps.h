/* A run of steps without ops, each of whose edges is one call. Callers hold Python's lock.
 *
 * An edge is refused, with false, on any thread but the one that prepared the run, once the run is over, and where it
 * does not follow from what is open. */
#pragma once

#include <stdbool.h>

bool light_begin_wait(void);
/* `line` is one of the file `inputs`, or negative for none. */
bool light_begin_step(bool ends_wait, long long line);
void light_note_inputs(long long line);
bool light_end_step(void);
