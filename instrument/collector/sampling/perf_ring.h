/* One thread's perf events: a clock that takes samples, and counters that each sample reads. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_COUNTERS 12

struct counter_kind {
    uint64_t type, config;
};

struct perf_settings {
    uint64_t period_ns, counters;
    struct counter_kind kinds[MAX_COUNTERS];
};

/* Mappings keep the events alive, so that many threads use up none of the program's descriptors. */
struct perf_ring {
    struct perf_event_mmap_page *page;
    size_t data_bytes;
    void *counter_pages[MAX_COUNTERS];
};

/* The fields that follow the header depend on its type. */
struct perf_record {
    struct perf_event_header header;
    union {
        struct {
            uint64_t address, time_ns;
            uint64_t values, enabled_ns, running_ns, clock, counts[MAX_COUNTERS]; /* Only with counters. */
        } sample;
        struct {
            uint64_t time_ns;
        } switched;
        struct {
            uint32_t pid, parent_pid, tid, parent_tid;
        } fork;
    };
};

#define SMALLEST_RING_BYTES 4096u

size_t perf_ring_wanted_bytes(const struct perf_settings *settings);
/* How long a busy thread takes to fill that much. */
uint64_t perf_ring_lasts_ns(const struct perf_settings *settings, size_t data_bytes);

/* These give 0 or an errno, which is ENOMEM once the memory that a user may lock is used up. */
int perf_ring_open(struct perf_ring *ring, const struct perf_settings *settings, int tid, size_t data_bytes);
/* Whether the calling thread can have all of these counters at the same time. EBUSY if they never get to run. */
int perf_try(const struct perf_settings *settings);
/* For how long one sample interrupts the calling thread. It takes 2 ms to tell, and is 0 if that cannot be done. */
uint64_t perf_sample_cost_ns(void);

bool perf_ring_next(struct perf_ring *ring, struct perf_record *record);
void perf_ring_close(struct perf_ring *ring);
