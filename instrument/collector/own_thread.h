/* A thread of the recorder's own, which works in rounds. It is not sampled, and gets none of the program's signals.
 * A descriptor that it opens is of no use to any other thread. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

struct own_thread {
    const char *name;
    uint64_t (*round)(bool is_last); /* Gives the nanoseconds until the next. */
    _Atomic int tid;                 /* 0 while it does not run. A forked child must clear it. */
    pthread_t handle;
    sem_t started, stopping;
    bool is_listed;
    struct own_thread *next;
};

/* With every="auto", each part takes no more than about a thousandth of a core. */
extern _Atomic bool is_sparing;

/* Returns after the first round. Gives 0 or an errno. */
int own_thread_start(struct own_thread *thread);
/* Returns after the last round. Tells whether it was running. */
bool own_thread_stop(struct own_thread *thread);
bool is_own_thread(int tid);
