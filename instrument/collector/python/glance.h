/* Tells in one number where the calling Python thread is. It holds the GIL, so its own frames are read directly. */
#pragma once

#include <stdint.h>

/* A digest of every frame's place, and of which watched variables have changed since the last glance. It is below
 * 2^62, and odd if the first of them has. */
uint64_t glance_at_stack(void);
