#include "held.h"

#include <errno.h>
#include <stdlib.h>

#include "tasks.h"

void held_append(struct thread *thread, enum held_kind kind, struct text *domain, struct text *name) {
    struct held *held = &thread->held;
    if (held->count == held->capacity) {
        struct held_call *calls = realloc(held->calls, (held->capacity * 2 + 64) * sizeof *calls);
        if (!calls) return capture_fail(ENOMEM);
        held->calls = calls;
        held->capacity = held->capacity * 2 + 64;
    }
    held->calls[held->count++] = (struct held_call){now_ns(), kind, domain, name};
}

static void advance(struct held *held, uint64_t time_ns) {
    if (time_ns > held->clock_ns) held->clock_ns = time_ns;
}

void held_write_until(struct thread *thread, uint64_t time_ns) {
    struct held *held = &thread->held;
    while (held->written < held->count && held->calls[held->written].time_ns <= time_ns) {
        struct held_call call = held->calls[held->written++];
        advance(held, call.time_ns);
        switch (call.kind) {
        case HELD_BEGIN: task_begin(thread, call.domain, call.name); break;
        case HELD_END: task_end(thread, call.domain); break;
        case HELD_MARK: task_mark(call.domain, call.name); break;
        case HELD_DESCRIPTION: task_describe(call.name); break;
        }
    }
    advance(held, time_ns);
}

void held_release(struct thread *thread) {
    held_write_until(thread, UINT64_MAX);
    thread_forget_held(thread);
}
