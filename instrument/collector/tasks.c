#include "tasks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DEPTH 0xFFF0

static inline bool append_edge(struct thread *thread, uint64_t time_ns, uint32_t id, uint32_t depth) {
    uint64_t words[TASK_WORDS] = {time_ns, id | (uint64_t)depth << 32};
    thread->awaits_description = false;
    thread->depth = depth;
    return stream_append(&thread->tasks, words, TASK_WORDS);
}

/* Room is kept for the end of every open task, so that a full disk leaves none without one. */
static inline bool prepare_begin(struct thread *thread, struct label *label, uint32_t *id) {
    if (!thread->name_recorded) thread_record_name(thread);
    if (thread->depth >= MAX_DEPTH) {
        thread_note_ignored("tasks nested more than 65,000 deep");
        return false;
    }
    return label_id(label, id) && stream_reserve(&thread->tasks, thread->depth + 2);
}

static inline bool wants(const struct thread *thread, const struct label *label) {
    if (label->detail == ALWAYS) return true;
    const struct open_task *outer = thread->open_count > 1 ? &thread->open[thread->open_count - 2] : NULL;
    if (outer && outer->fate == SKIPPED_DETAIL) return false;
    /* What was held back ran while detail was on. */
    return !capture.detail_full && (label->detail == TORCH_SCOPE || capture.control->detail || thread->held.clock_ns);
}

static inline bool is_hidden(const struct thread *thread, const struct label *label) {
    if (label->detail == ALWAYS || label->is_probe || thread->open_count < 2) return label->is_probe;
    const struct open_task *outer = &thread->open[thread->open_count - 2];
    return outer->fate == HIDDEN || (outer->fate == NESTED && outer->label->hides_detail);
}

RARE static bool grow_open_tasks(struct thread *thread) {
    size_t capacity = thread->open_capacity * 2 + 32;
    struct open_task *open = thread->untracked ? NULL : realloc(thread->open, capacity * sizeof *open);
    if (!open) {
        thread->untracked++;
        capture_fail(ENOMEM);
        return false;
    }
    thread->open = open;
    thread->open_capacity = capacity;
    return true;
}

static inline void count_gap(void) {
    if (capture.control->detail) atomic_fetch_add_explicit(&capture.gaps, 1, memory_order_relaxed);
}

static inline void digest(uint64_t *sequence, uint32_t id) {
    *sequence = (*sequence ^ *sequence >> 32 ^ (id + 1)) * 0x9E3779B97F4A7C15u;
}

void task_begin(struct thread *thread, struct text *domain, struct text *name) {
    if (!thread || (thread->open_count == thread->open_capacity && !grow_open_tasks(thread))) return;
    struct open_task *task = &thread->open[thread->open_count++];
    task->domain = domain;
    task->fate = SKIPPED;
    if (!capture_is_recording()) return count_gap();

    struct label *label = task_label(domain, name);
    uint32_t id;
    if (label && is_hidden(thread, label)) {
        task->fate = HIDDEN;
        return;
    }
    if (label && !wants(thread, label)) {
        if (label->detail != TORCH_SCOPE && !label->firmness) task->fate = SKIPPED_DETAIL;
        return count_gap();
    }
    if (!prepare_begin(thread, label, &id)) return count_gap();

    task->label = label;
    task->position = thread->tasks.count;
    task->depth = thread->depth + 1;
    task->start_ns = thread_time_ns(thread);
    if (!append_edge(thread, task->start_ns, id, task->depth)) return count_gap();
    task->fate = NESTED;
    if (label->is_torch || label->detail == DETAIL) digest(&thread->sequences.all, id);
    if (label->is_backward) digest(&thread->sequences.backward, id);
    /* A primitive's record is about to get another label, so readers must not see it yet. */
    if (label->detail == PRIMITIVE) thread->awaits_description = true;
    else stream_publish(&thread->tasks);
}

bool task_awaits_description(void) {
    struct thread *thread = thread_current();
    /* In a worker whose parent has closed the capture, a task ends without a record. */
    return thread && thread->awaits_description && thread->open_count;
}

void task_describe(struct text *description) {
    if (!task_awaits_description()) return;
    struct thread *thread = this_thread;
    struct open_task *task = &thread->open[thread->open_count - 1];
    uint32_t id;
    if (task->fate != NESTED || task->position + 1 != thread->tasks.count) return;
    struct label *label = label_of(TASK, task->domain, task->label->name, description);
    if (label_id(label, &id)) {
        uint64_t words[TASK_WORDS] = {task->start_ns, id | (uint64_t)task->depth << 32};
        stream_store(&thread->tasks, task->position, words, TASK_WORDS);
        task->label = label;
        /* It holds shapes. A primitive is created only the first time, so that does not count. */
        if (!strcmp(task->domain->chars, "dnnl::primitive::execute")) digest(&thread->sequences.all, id);
    }
    thread->awaits_description = false;
    stream_publish(&thread->tasks);
}

static uint64_t lifted_key(const struct thread *thread, const struct open_task *task) {
    return (uintptr_t)thread * 0x9E3779B97F4A7C15u ^ task->start_ns ^ task->position << 40;
}

static void make_void(struct thread *thread, const struct open_task *task, uint64_t time_ns) {
    uint64_t words[TASK_WORDS] = {task->start_ns, LABEL_VOID | (uint64_t)task->depth << 32};
    stream_rewrite(&thread->tasks, task->position, words);
    append_edge(thread, time_ns, LABEL_VOID, thread->depth - 1);
    stream_publish(&thread->tasks);
}

/* Turns a nested task into an overlapped one, which keeps its true times. */
static void lift(struct thread *thread, struct open_task *task, uint64_t time_ns) {
    thread_note(thread, SIDE_BEGIN, task->label, task->start_ns, lifted_key(thread, task));
    make_void(thread, task, time_ns);
    task->fate = LIFTED;
}

/* The task ends while later ones are still open: either it or they must leave the lane. */
RARE static void untangle(struct thread *thread, struct open_task *task, uint64_t time_ns) {
    struct open_task *top = &thread->open[thread->open_count - 1];
    for (struct open_task *inner = top; inner > task; inner--)
        if (inner->fate == NESTED && inner->label->firmness >= task->label->firmness)
            return lift(thread, task, time_ns);
    for (struct open_task *inner = top; inner > task; inner--)
        if (inner->fate == NESTED) lift(thread, inner, time_ns);
}

static inline struct open_task *find_open(struct thread *thread, const struct text *domain) {
    size_t to_pass = thread->ends_to_pass;
    thread->ends_to_pass = 0;
    for (size_t i = thread->open_count; i--;)
        if (thread->open[i].domain == domain && !to_pass--) return &thread->open[i];
    return NULL;
}

void task_end(struct thread *thread, struct text *domain) {
    if (!thread) return;
    if (thread->untracked) {
        thread->untracked--;
        return;
    }
    struct open_task *task = find_open(thread, domain);
    if (!task) return thread_note_ignored("the end of a task that had not begun");

    size_t later = (size_t)(&thread->open[thread->open_count - 1] - task);
    if (task->fate >= NESTED && capture_is_open()) {
        uint64_t time_ns = thread_time_ns(thread);
        if (later && task->fate == NESTED) untangle(thread, task, time_ns);
        if (task->fate == LIFTED) thread_note(thread, SIDE_END, NULL, time_ns, lifted_key(thread, task));
        else if (append_edge(thread, time_ns, LABEL_END, thread->depth - 1)) stream_publish(&thread->tasks);
        if (task->label->is_wait) thread->last_wait = *task, thread->last_wait_end = thread->tasks.count;
    }
    if (later) memmove(task, task + 1, later * sizeof *task);
    thread->open_count--;
}

static void relabel(struct thread *thread, struct open_task *task, struct label *label) {
    uint32_t id;
    if (task->fate != NESTED || label == task->label || !label_id(label, &id)) return;
    uint64_t words[TASK_WORDS] = {task->start_ns, id | (uint64_t)task->depth << 32};
    stream_rewrite(&thread->tasks, task->position, words);
    task->label = label;
}

static bool follows_a_wait(const struct thread *thread, const struct open_task *step) {
    return thread->last_wait.fate == NESTED && thread->last_wait_end == step->position;
}

void task_relabel_step(struct text *domain, struct text *name, struct text *wait_name) {
    struct thread *thread = capture_is_open() ? thread_current() : NULL;
    struct open_task *step = thread ? find_open(thread, text_of("tb_itt.step")) : NULL;
    if (!step) return;
    if (follows_a_wait(thread, step))
        relabel(thread, &thread->last_wait, label_of(TASK, thread->last_wait.domain, wait_name, NULL));
    relabel(thread, step, label_of(TASK, domain, name, NULL));
}

void task_locate_step(struct open_task *found) {
    struct thread *thread = capture_is_open() ? thread_current() : NULL;
    struct open_task *step = thread ? find_open(thread, text_of("tb_itt.step")) : NULL;
    found[0] = step ? *step : (struct open_task){.fate = SKIPPED};
    found[1] = step && follows_a_wait(thread, step) ? thread->last_wait : (struct open_task){.fate = SKIPPED};
}

void task_revise_step(struct open_task *found, struct text *domain, struct text *name, struct text *wait_name) {
    struct thread *thread = capture_is_open() ? thread_current() : NULL;
    if (!thread) return;
    if (found[1].fate == NESTED) relabel(thread, &found[1], label_of(TASK, found[1].domain, wait_name, NULL));
    relabel(thread, &found[0], label_of(TASK, domain, name, NULL));
}

void task_retract(struct text *domain) {
    struct thread *thread = capture_is_open() ? thread_current() : NULL;
    struct open_task *task = thread ? find_open(thread, domain) : NULL;
    if (!task || task->fate != NESTED) return;
    make_void(thread, task, thread_time_ns(thread));
    task->fate = SKIPPED;
}

void task_mark(struct text *domain, struct text *name) {
    struct thread *thread = capture_is_recording() ? thread_current() : NULL;
    uint32_t id;
    if (!thread || !prepare_begin(thread, label_of(MARKER, domain, name, NULL), &id)) return;
    uint64_t time_ns = thread_time_ns(thread);
    if (append_edge(thread, time_ns, id, thread->depth + 1) && append_edge(thread, time_ns, LABEL_END, thread->depth - 1))
        stream_publish(&thread->tasks);
}
