/* Where ops come from torch's profiler, they are known only after it has stopped. Until then the thread's ITT tasks
 * are held back. The recorder then writes the ops at their own times, and the held tasks fall in between. */
#pragma once

#include "thread.h"

RARE void held_append(struct thread *thread, enum held_kind kind, struct text *domain, struct text *name);

/* Tells whether the call was held back. */
static inline bool hold(struct thread *thread, enum held_kind kind, struct text *domain, struct text *name) {
    if (!thread || !thread->held.is_on) return false;
    held_append(thread, kind, domain, name);
    return true;
}

/* Writes what is held from before this time, and stamps what the thread writes next with it. */
void held_write_until(struct thread *thread, uint64_t time_ns);
/* Writes the rest, and goes back to the present. */
void held_release(struct thread *thread);
