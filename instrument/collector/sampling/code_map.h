/* Which library or generated kernel holds each address, so that a sample outlives the process's address space. */
#pragma once

#include <stdint.h>

#define NO_CODE 0xFFFFFFFFu

/* Notices libraries that were loaded since the last call. */
void code_map_refresh(void);

/* A label ID in the upper half, or NO_CODE, and the offset into that code in the lower. */
uint64_t code_map_place(uint64_t address);

/* For fork, which must not find the map half changed. */
void code_map_lock(void);
void code_map_unlock(void);
