/* Turns one thread's perf records into the capture's samples.
 *
 * The clock ticks while the thread is on a CPU, but the kernel reports only the ticks that find it in user mode.
 * Its context switches tell when it was on a CPU, and so when the other ticks fell. */
#pragma once

#include "sampling/perf_ring.h"
#include "stream.h"

struct sample_file {
    struct stream stream;
    struct perf_settings settings;
    uint64_t stride;       /* One tick in so many is kept. */
    uint64_t thin_at_bytes;
};

struct ticker {
    int tid;
    uint64_t on_cpu_since_ns; /* 0 while it is off, or not known to be on. */
    uint64_t since_tick_ns;
    uint64_t unwritten_ticks, unwritten_ns;
    bool is_multiplexed;
    uint64_t enabled_ns, running_ns, counts[MAX_COUNTERS]; /* As of the last sample that was written. */
};

void sample_file_open(struct sample_file *file, const struct perf_settings *settings);
void sample_file_append(struct sample_file *file, enum sample_kind kind, int tid, uint64_t time_ns, uint64_t first,
                        uint64_t second);
void ticker_take(struct ticker *ticker, struct sample_file *file, const struct perf_record *record);
