#include "thread.h"

#include <errno.h>
#include <stdlib.h>

#include "clocks.h"
#include "sampling/sampler.h"

_Thread_local struct thread *this_thread;

static struct thread *threads;
static pthread_key_t exit_key;

static uint64_t written_bytes(const struct thread *thread) {
    return (thread->tasks.count * TASK_WORDS + thread->side.count * SIDE_WORDS) * sizeof(uint64_t);
}

static void close_stream(struct stream *stream, bool in_this_capture) {
    uint64_t allocated = stream->file_bytes;
    stream_trim(stream);
    if (in_this_capture && capture_is_open()) capture_refund(allocated - stream->file_bytes);
    stream_abandon(stream);
}

/* Needs the lock, since another thread may be adding up what all have written. */
static void close_streams(struct thread *thread) {
    bool in_this_capture = thread->generation == capture.generation;
    if (in_this_capture) capture.written_bytes += written_bytes(thread);
    close_stream(&thread->tasks, in_this_capture);
    close_stream(&thread->side, in_this_capture);
}

static void on_thread_exit(void *state) {
    struct thread *thread = state, **link = &threads;
    capture_lock();
    while (*link != thread) link = &(*link)->next;
    *link = thread->next;
    close_streams(thread);
    capture_unlock();
    this_thread = NULL;
    free(thread->held.calls);
    free(thread->open);
    free(thread);
}

static struct thread *add_thread(void) {
    struct thread *thread = calloc(1, sizeof *thread);
    if (!thread) return NULL;
    thread->tasks = (struct stream){.name = "tasks", .magic = TASKS_MAGIC, .words = TASK_WORDS};
    thread->side = (struct stream){.name = "side", .magic = SIDE_MAGIC, .words = SIDE_WORDS};
    capture_lock();
    thread->next = threads;
    threads = thread;
    capture_unlock();
    pthread_setspecific(exit_key, thread);
    return this_thread = thread;
}

struct thread *thread_renew(void) {
    struct thread *thread = this_thread ? this_thread : add_thread();
    if (!thread) {
        capture_fail(ENOMEM);
        return NULL;
    }
    capture_lock();
    close_streams(thread);
    thread->generation = capture.generation;
    capture_unlock();
    for (size_t i = 0; i < thread->open_count; i++) thread->open[i].fate = SKIPPED;
    thread->depth = 0;
    thread_forget_held(thread);
    thread->last_wait.fate = SKIPPED;
    thread->awaits_description = thread->name_recorded = false;
    return thread;
}

bool thread_note_two(struct thread *thread, enum side_kind kind, struct label *label, uint64_t time_ns, uint64_t value,
                     uint64_t second) {
    bool labelled = kind != SIDE_END && kind != SIDE_PAUSE && kind != SIDE_RESUME;
    uint32_t id = LABEL_END;
    if (!thread || !capture_is_open() || (labelled && !label_id(label, &id))) return false;
    uint64_t words[SIDE_WORDS] = {time_ns, value, second, id | (uint64_t)kind << 32};
    if (!stream_reserve(&thread->side, 1) || !stream_append(&thread->side, words, SIDE_WORDS)) return false;
    stream_publish(&thread->side);
    return true;
}

void thread_record_name(struct thread *thread) {
    thread->name_recorded = true;
    if (thread->name) thread_note(thread, SIDE_THREAD_NAME, label_of(NOTE, text_of(""), thread->name, NULL), now_ns(), 0);
}

void thread_note_ignored(const char *what) {
    if (!capture_is_recording()) return;
    struct label *label = label_of(NOTE, text_of("ignored"), text_of(what), NULL);
    if (label && label->stamp >> 32 != capture.generation) thread_note(thread_current(), SIDE_IGNORED, label, now_ns(), 0);
}

uint64_t threads_written_bytes(void) {
    capture_lock();
    uint64_t bytes = capture.written_bytes;
    for (struct thread *thread = threads; thread; thread = thread->next)
        if (thread->generation == capture.generation) bytes += written_bytes(thread);
    capture_unlock();
    return bytes;
}

static void before_fork(void) {
    sampler_before_fork();
    capture_lock();
}

static void after_fork_in_parent(void) {
    capture_unlock();
    sampler_after_fork(false);
}

/* The child shares the parent's mappings and would write over its records. Of the threads, only the caller
 * lives on. The others may have been stopped halfway through anything, so their state is left alone. */
static void after_fork_in_child(void) {
    threads = this_thread;
    if (this_thread) {
        this_thread->next = NULL;
        this_thread->name = NULL;
        stream_abandon(&this_thread->tasks);
        stream_abandon(&this_thread->side);
    }
    capture_become_worker();
    capture_unlock();
    sampler_after_fork(true);
    clocks_close();
}

__attribute__((constructor)) static void on_load(void) {
    pthread_key_create(&exit_key, on_thread_exit);
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
