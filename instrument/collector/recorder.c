/* What the Python recorder calls through ctypes. tb_itt/_collector.py declares the same signatures. */
#include "side.h"
#include "thread.h"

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

/* In a worker, this leaves the capture open for the others. */
EXPORT void tbitt_close(void) {
    capture_lock();
    capture_close();
    capture_unlock();
    thread_current();
}

/* Workers follow their parent, and cannot switch. */
EXPORT void tbitt_set_detail(int on) {
    if (!capture.is_worker) capture.control->detail = on != 0;
}

EXPORT void tbitt_status(struct status *status) {
    *status = (struct status){capture.disk_bytes, threads_written_bytes(), capture.gaps, capture.control->problems,
                              capture.control->error};
}

/* Counts this thread's open tasks, recorded or not, which shows whether a library's ITT calls arrive. */
EXPORT uint64_t tbitt_open_tasks(void) {
    struct thread *thread = thread_current();
    return thread ? thread->open_count : 0;
}

/* ITT cannot say which task ends. This makes the thread's next end pass over that many tasks of its domain. */
EXPORT void tbitt_pass_over(uint64_t tasks) {
    struct thread *thread = thread_current();
    if (thread) thread->ends_to_pass = tasks;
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

EXPORT void tbitt_span(const char *name, const char *track, uint64_t start_ns, uint64_t end_ns) {
    side_span(label_of(SPAN, text_of("tb_itt.record"), text_of(name), text_of(track)), start_ns, end_ns);
}
