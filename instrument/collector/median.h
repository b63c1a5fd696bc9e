#pragma once

#include <stdint.h>
#include <stdlib.h>

static inline int by_length(const void *first, const void *second) {
    uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

/* Sorts them. */
static inline uint64_t median_ns(uint64_t *times_ns, size_t count) {
    qsort(times_ns, count, sizeof *times_ns, by_length);
    return times_ns[count / 2];
}
