/* Stand-ins for a collector's entry points. Each pair does one thing more than the one before, and nothing else. */
#include <stdint.h>
#include <x86intrin.h>

#define EXPORT __attribute__((visibility("default")))

/* The caller points it at enough room for all that follows. */
EXPORT uint64_t *next_record;
static volatile uint64_t ticks;

EXPORT const void *name_as_handle(const void *name) { return name; }

EXPORT void return_at_once(void) {}

EXPORT void read_the_counter(void) { ticks = __rdtsc(); }

EXPORT void write_a_record(void) {
    next_record[0] = __rdtsc();
    next_record[1] = 1;
    next_record += 2;
}
