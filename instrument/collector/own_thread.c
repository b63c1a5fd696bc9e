#include "own_thread.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Older headers lack both. */
#define CLOSE_RANGE 436
#define UNSHARE_DESCRIPTORS 2

static struct own_thread *_Atomic all;
_Atomic bool is_sparing;

static void *work(void *argument) {
    struct own_thread *thread = argument;
    thread->tid = (int)syscall(SYS_gettid);
    pthread_setname_np(pthread_self(), thread->name);
    /* With an empty table of its own, it never holds a descriptor that the program could count, close or inherit.
     * Before Linux 5.9 it shares the program's. */
    syscall(CLOSE_RANGE, 0, ~0u, UNSHARE_DESCRIPTORS);
    uint64_t pause_ns = thread->round(false);
    sem_post(&thread->started);
    for (bool is_last = false; !is_last;) {
        struct timespec due;
        clock_gettime(CLOCK_REALTIME, &due);
        due.tv_nsec += (long)pause_ns;
        due.tv_sec += due.tv_nsec / 1000000000;
        due.tv_nsec %= 1000000000;
        is_last = !sem_timedwait(&thread->stopping, &due);
        pause_ns = thread->round(is_last);
    }
    return NULL;
}

int own_thread_start(struct own_thread *thread) {
    sigset_t every_signal, callers_signals;
    if (!thread->is_listed) thread->is_listed = true, thread->next = all, all = thread;
    sem_init(&thread->started, 0, 0);
    sem_init(&thread->stopping, 0, 0);
    /* A fault that is blocked would end the process. */
    sigfillset(&every_signal);
    sigdelset(&every_signal, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &every_signal, &callers_signals);
    int error = pthread_create(&thread->handle, NULL, work, thread);
    pthread_sigmask(SIG_SETMASK, &callers_signals, NULL);
    while (!error && sem_wait(&thread->started) && errno == EINTR) {}
    return error;
}

bool own_thread_stop(struct own_thread *thread) {
    if (!thread->tid) return false;
    sem_post(&thread->stopping);
    pthread_join(thread->handle, NULL);
    thread->tid = 0;
    return true;
}

bool is_own_thread(int tid) {
    for (struct own_thread *thread = all; thread; thread = thread->next)
        if (thread->tid == tid) return true;
    return false;
}
