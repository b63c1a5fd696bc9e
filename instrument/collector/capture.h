/* The capture that this process writes to: its folder, its budget, and the state shared with workers. */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

#include "format.h"

/* torch's work between two ops pushes our code out of the CPU's nearest cache, so an op's cost goes by the lines that
 * it runs through. This keeps the branches that lead to such a function out of them. */
#define RARE __attribute__((cold, noinline))

struct capture {
    /* Always mapped, and all zero while no capture is open. */
    struct control *_Atomic control;
    /* Changes with every capture and fork, so that each thread and label can tell that its state is stale. */
    _Atomic uint32_t generation;
    _Atomic bool paused;
    _Atomic bool stopped;     /* The budget or the disk is full. */
    _Atomic bool detail_full; /* What is left of the budget is for steps, epochs and scopes. */
    _Atomic uint64_t disk_bytes;
    _Atomic uint64_t written_bytes; /* By streams that have been closed. */
    _Atomic uint64_t gaps;          /* Grows when detail was wanted and not recorded. */
    _Atomic uint64_t tallies[TALLIES];
    _Atomic bool is_worker;
};

extern struct capture capture __attribute__((visibility("hidden")));

static inline uint64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000u + (uint64_t)time.tv_nsec;
}

static inline bool capture_is_open(void) {
    return atomic_load_explicit(&capture.control->open, memory_order_acquire);
}

static inline bool capture_is_recording(void) {
    return capture_is_open() && !capture.paused && !capture.stopped;
}

/* Workers come and go with every epoch, so they keep theirs together. */
static inline _Atomic uint64_t *capture_tally(enum tally tally) {
    return capture.is_worker ? &capture.control->worker_tallies[tally] : &capture.tallies[tally];
}

/* Guards what is rare: new files, new labels and the list of threads. */
void capture_lock(void);
void capture_unlock(void);

/* These need the lock. */
int capture_open(const char *folder, uint64_t max_bytes); /* 0 or an errno. */
int capture_join(const char *folder);                     /* As a worker that was not forked. */
void capture_close(void);
void capture_become_worker(void);
bool capture_path(char path[PATH_MAX], const char *name);

bool capture_reserve(uint64_t bytes);
void capture_refund(uint64_t bytes);
RARE void capture_fail(int error);
