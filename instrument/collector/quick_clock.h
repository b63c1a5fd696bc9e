/* CLOCK_MONOTONIC for one thread, at under half the cost: an op has two edges, and may last only 100 ns.
 *
 * For a few microseconds after each true reading, the time is carried on by the CPU's counter. Whatever that counter
 * does, as on another core or after a suspend, the time is never off by more than those, and never goes back. */
#pragma once

#include <x86intrin.h>

#include "capture.h"

#define CARRIED_NS 20000
/* The counter's rate is taken anew over each such stretch. */
#define RATE_STRETCH_NS 20000000

struct quick_clock {
    uint64_t read_ns, read_ticks, last_ns;
    uint64_t carried_ticks, scaled_tick_ns; /* 0 until the rate is known. The second is in units of 2^-32. */
    uint64_t stretch_ns, stretch_ticks;
};

RARE static uint64_t quick_clock_read(struct quick_clock *clock) {
    /* In this order, a thread that loses its core between the two carries nothing on from them. */
    clock->read_ticks = __rdtsc(), clock->read_ns = now_ns();
    uint64_t elapsed_ns = clock->read_ns - clock->stretch_ns, ticks = clock->read_ticks - clock->stretch_ticks;
    if (elapsed_ns > RATE_STRETCH_NS) {
        uint64_t scaled_ns = clock->stretch_ns && ticks ? (uint64_t)(0x1p32 * (double)elapsed_ns / (double)ticks) : 0;
        /* That would spoil a rate, so two stretches must agree. */
        bool agrees = scaled_ns && scaled_ns - clock->scaled_tick_ns + scaled_ns / 4096 < scaled_ns / 2048;
        clock->carried_ticks = agrees ? ((uint64_t)CARRIED_NS << 32) / scaled_ns : 0;
        clock->scaled_tick_ns = scaled_ns, clock->stretch_ns = clock->read_ns, clock->stretch_ticks = clock->read_ticks;
    }
    return clock->read_ns;
}

static inline uint64_t quick_clock_ns(struct quick_clock *clock) {
    uint64_t ticks = __rdtsc() - clock->read_ticks;
    uint64_t time_ns = ticks < clock->carried_ticks ? clock->read_ns + (ticks * clock->scaled_tick_ns >> 32) : quick_clock_read(clock);
    return clock->last_ns = time_ns > clock->last_ns ? time_ns : clock->last_ns;
}
