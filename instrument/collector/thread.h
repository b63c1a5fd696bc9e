/* Each thread's streams and open tasks. */
#pragma once

#include "labels.h"
#include "quick_clock.h"
#include "stream.h"

enum fate {
    SKIPPED,        /* Its begin was not recorded, so its end must not be. */
    SKIPPED_DETAIL, /* The same, and so is what torch runs inside it. */
    HIDDEN,         /* The same, inside the recorder's or the compiler's own work, where nothing is missed. */
    NESTED,
    LIFTED, /* Moved to the side stream, because it overlaps another task without nesting. */
};

struct open_task {
    struct text *domain;
    struct label *label;
    uint64_t start_ns, position;
    uint32_t depth;
    enum fate fate;
};

/* Digests of what a thread has begun, by which steps that ran the same ops are recognised. */
struct sequences {
    uint64_t all, backward;
};

enum held_kind { HELD_BEGIN, HELD_END, HELD_MARK, HELD_DESCRIPTION };

struct held_call {
    uint64_t time_ns;
    enum held_kind kind;
    struct text *domain, *name;
};

/* See held.h. */
struct held {
    bool is_on;
    uint64_t clock_ns; /* The time of what is being written, or 0 for the present. */
    struct held_call *calls;
    size_t count, written, capacity;
};

struct thread {
    struct thread *next;
    uint32_t generation;
    struct quick_clock clock;
    struct stream tasks, side;
    /* Kept even while no capture is open, because one may open before these end. */
    struct open_task *open;
    size_t open_count, open_capacity;
    size_t untracked;       /* Tasks begun when there was no memory for `open`. */
    uint32_t depth;         /* How many of them are NESTED. */
    size_t ends_to_pass;    /* See `tbitt_pass_over`. */
    bool awaits_description;
    bool name_recorded;
    struct text *name;
    struct sequences sequences;
    struct held held;
    struct open_task last_wait;
    uint64_t last_wait_end; /* The position after its end. */
};

extern _Thread_local struct thread *this_thread;

RARE struct thread *thread_renew(void);

/* NULL when memory runs out. */
static inline struct thread *thread_current(void) {
    struct thread *thread = this_thread;
    return thread && thread->generation == capture.generation ? thread : thread_renew();
}

static inline uint64_t thread_time_ns(struct thread *thread) {
    return !thread ? now_ns() : thread->held.clock_ns ? thread->held.clock_ns : quick_clock_ns(&thread->clock);
}

static inline void thread_forget_held(struct thread *thread) {
    thread->held = (struct held){.calls = thread->held.calls, .capacity = thread->held.capacity};
}

/* Appends to the side stream. The label may be NULL only for kinds that have none. */
bool thread_note_two(struct thread *thread, enum side_kind kind, struct label *label, uint64_t time_ns, uint64_t value,
                     uint64_t second);

static inline bool thread_note(struct thread *thread, enum side_kind kind, struct label *label, uint64_t time_ns,
                               uint64_t value) {
    return thread_note_two(thread, kind, label, time_ns, value, 0);
}

RARE void thread_record_name(struct thread *thread);
/* Tells the reader, once for each capture, that a call was not recorded as it was meant. */
RARE void thread_note_ignored(const char *what);
uint64_t threads_written_bytes(void);
