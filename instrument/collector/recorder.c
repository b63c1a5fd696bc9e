/* What the Python recorder calls through ctypes. tb_itt/_backends/library.py declares the same signatures. */
#include "bus_errors.h"
#include "clocks.h"
#include "held.h"
#include "own_thread.h"
#include "python/stack_sampler.h"
#include "sampling/sampler.h"
#include "side.h"
#include "tasks.h"
#include "watching/machine_load.h"
#include "watching/memory.h"

struct status {
    uint64_t disk_bytes, written_bytes, gaps;
    uint32_t problems, error;
};

/* Starts writing into the folder, which exists. Gives 0 or an errno. */
EXPORT int tbitt_open(const char *folder, uint64_t max_bytes) {
    capture_lock();
    int error = capture_open(folder, max_bytes);
    capture_unlock();
    return error;
}

/* Starts writing into another process's capture, as one of its workers. Gives 0 or an errno. */
EXPORT int tbitt_join(const char *folder) {
    capture_lock();
    int error = capture_join(folder);
    capture_unlock();
    return error;
}

/* In a worker, this leaves the capture open for the others. */
EXPORT void tbitt_close(void) {
    stack_sampler_stop();
    sampler_stop();
    memory_stop();
    machine_load_stop();
    clocks_close();
    capture_lock();
    capture_close();
    capture_unlock();
    thread_current();
}

EXPORT void tbitt_set_sparing(bool on) { is_sparing = on; }

/* Workers follow their parent, and cannot switch. */
EXPORT void tbitt_set_detail(int on) {
    if (!capture.is_worker) capture.control->detail = on != 0;
}

/* Asked around every step. */
EXPORT void tbitt_status(struct status *status) {
    catch_bus_errors();
    *status = (struct status){capture.disk_bytes, threads_written_bytes(), capture.gaps, capture.control->problems,
                              capture.control->error};
}

/* Counts this thread's open tasks, recorded or not, which shows whether a library's ITT calls arrive. */
EXPORT uint64_t tbitt_open_tasks(void) {
    struct thread *thread = thread_current();
    return thread ? thread->open_count : 0;
}

/* Whether one of torch's ops has begun on this thread and not ended, recorded or not. */
EXPORT bool tbitt_is_inside_op(void) {
    struct thread *thread = thread_current();
    for (size_t i = 0; thread && i < thread->open_count; i++) {
        const struct open_task *task = &thread->open[i];
        bool is_recorded = task->fate >= NESTED;
        if (task->domain == text_of("PyTorch") && (!is_recorded || task->label->detail == DETAIL)) return true;
    }
    return false;
}

EXPORT struct text *tbitt_text(const char *chars) { return text_of(chars); }
EXPORT void tbitt_begin(struct text *domain, struct text *name) { task_begin(thread_current(), domain, name); }
EXPORT void tbitt_end(struct text *domain) { task_end(thread_current(), domain); }

/* Makes the thread's next end pass over that many tasks of its domain, which began later and stay open. */
EXPORT void tbitt_pass_over(uint64_t tasks) {
    struct thread *thread = thread_current();
    if (thread) thread->ends_to_pass = tasks;
}

EXPORT void tbitt_hold(void) {
    struct thread *thread = thread_current();
    if (thread) thread->held.is_on = true;
}

EXPORT void tbitt_write_until(uint64_t time_ns) {
    struct thread *thread = thread_current();
    if (thread) held_write_until(thread, time_ns);
}

EXPORT void tbitt_release(void) {
    struct thread *thread = thread_current();
    if (thread) held_release(thread);
}

/* Names the thread, unless the program has. */
EXPORT void tbitt_suggest_thread_name(const char *name) {
    struct thread *thread = thread_current();
    if (!thread || thread->name) return;
    thread->name = text_of(name);
    thread->name_recorded = false;
}

/* A figure for the step that is open now. */
EXPORT void tbitt_reading(const char *key, double value) {
    side_value(label_of(READING, text_of(""), text_of(key), NULL), value);
}

EXPORT void tbitt_read_clocks(double *now) { clocks_read(now); }
EXPORT void tbitt_stop_clocks(double *clocks, double *outer_start) { clocks_stop(clocks, outer_start); }
EXPORT void tbitt_keep_clocks(const double *counted, int has_ops) { clocks_keep(counted, has_ops); }

EXPORT int tbitt_try_sampling(const struct perf_settings *settings) { return perf_try(settings); }
EXPORT uint64_t tbitt_sample_cost_ns(void) { return perf_sample_cost_ns(); }
EXPORT int tbitt_start_sampling(const struct perf_settings *settings) { return sampler_start(settings); }
EXPORT void tbitt_stop_sampling(void) { sampler_stop(); }
EXPORT void tbitt_look_for_threads(void) { sampler_look_for_threads(); }

/* Takes room for a file that the recorder writes itself, unless that would leave none for steps. */
EXPORT bool tbitt_reserve(uint64_t bytes) {
    return capture.disk_bytes + bytes < capture.control->max_bytes / 100 * 89 && capture_reserve(bytes);
}

EXPORT void tbitt_relabel(const char *domain, const char *name, const char *wait_name) {
    task_relabel_step(text_of(domain), text_of(name), text_of(wait_name));
}

_Static_assert(2 * sizeof(struct open_task) <= 128, "StepRecords in library.py is too small");
EXPORT void tbitt_locate_step(struct open_task *found) { task_locate_step(found); }

EXPORT void tbitt_revise_step(struct open_task *found, const char *domain, const char *name, const char *wait_name) {
    task_revise_step(found, text_of(domain), text_of(name), text_of(wait_name));
}

EXPORT void tbitt_retract(const char *domain) { task_retract(text_of(domain)); }

/* Any thread may say this of another. */
EXPORT void tbitt_name_python_thread(uint64_t tid, const char *name) {
    struct label *label = label_of(NOTE, text_of(""), text_of(name), NULL);
    thread_note(thread_current(), SIDE_PYTHON_THREAD, label, now_ns(), tid);
}

/* How many task records the thread has written. */
EXPORT uint64_t tbitt_position(void) {
    struct thread *thread = thread_current();
    return thread ? thread->tasks.count : 0;
}

/* Gives the digests of what the thread has begun since the last call. */
EXPORT void tbitt_take_sequences(struct sequences *sequences) {
    struct thread *thread = thread_current();
    *sequences = thread ? thread->sequences : (struct sequences){0};
    if (thread) thread->sequences = (struct sequences){0};
}

EXPORT void tbitt_span(const char *domain, const char *name, const char *track, uint64_t start_ns, uint64_t end_ns) {
    side_span(label_of(SPAN, text_of(domain), text_of(name), text_of(track)), start_ns, end_ns);
}
