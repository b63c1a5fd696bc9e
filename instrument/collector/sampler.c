#include "sampler.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "code_map.h"
#include "labels.h"
#include "roster.h"
#include "ticks.h"

#define ROUND_NS 40000000
/* Listing the threads costs more than the rest of a round. Without news of one, it is done only this seldom. */
#define ROUNDS_A_LISTING 25

struct watched {
    struct watched *next;
    struct perf_ring ring; /* Without a page if the thread could not be sampled. */
    struct ticker ticker;
    bool is_listed, is_named;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct watched *all_watched;
static struct sample_file file;
static pthread_t thread;
static sem_t started, stopping;
static _Atomic int own_tid;
static unsigned rounds_until_listing;

int sampler_tid(void) { return own_tid; }

static void watch(int tid) {
    struct watched *watched = all_watched;
    while (watched && watched->ticker.tid != tid) watched = watched->next;
    if (!watched && tid != own_tid && (watched = calloc(1, sizeof *watched))) {
        watched->ticker.tid = tid;
        watched->next = all_watched;
        all_watched = watched;
        rounds_until_listing = 0; /* It may have started another before it was watched. */
        int error = perf_ring_open(&watched->ring, &file.settings, tid);
        if (error && error != ESRCH) sample_file_append(&file, SAMPLE_REFUSED, tid, now_ns(), (uint64_t)error, 0);
    }
    if (watched) watched->is_listed = true;
}

/* Once it has run, since a thread names itself as it starts. */
static void write_name(struct watched *watched) {
    char path[64], name[32] = "";
    uint32_t id;
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", watched->ticker.tid);
    FILE *comm = fopen(path, "re");
    if (comm && fscanf(comm, "%31[^\n]", name) == 1 && label_id(label_of(NOTE, text_of(""), text_of(name), NULL), &id))
        sample_file_append(&file, SAMPLE_THREAD_NAME, watched->ticker.tid, now_ns(), id, 0);
    if (comm) fclose(comm);
    watched->is_named = true;
}

static void drain(struct watched *watched) {
    struct perf_record record;
    if (!watched->ring.page) rounds_until_listing = 0;
    while (watched->ring.page && perf_ring_next(&watched->ring, &record)) {
        if (record.header.type != PERF_RECORD_SAMPLE && record.header.type != PERF_RECORD_SWITCH) rounds_until_listing = 0;
        if (record.header.type == PERF_RECORD_SAMPLE && !watched->is_named) write_name(watched);
        ticker_take(&watched->ticker, &file, &record);
    }
}

static void drop_unlisted(void) {
    for (struct watched **link = &all_watched, *watched; (watched = *link);) {
        if (watched->is_listed) {
            link = &watched->next;
        } else {
            drain(watched);
            *link = watched->next;
            perf_ring_close(&watched->ring);
            free(watched);
        }
    }
}

static void go_round(bool is_last) {
    pthread_mutex_lock(&lock);
    code_map_refresh();
    for (struct watched *watched = all_watched; watched; watched = watched->next) {
        drain(watched);
        watched->is_listed = false;
    }
    if (is_last) {
        drop_unlisted();
    } else if (!all_watched || !rounds_until_listing--) {
        rounds_until_listing = ROUNDS_A_LISTING;
        roster_visit(watch);
        drop_unlisted();
    }
    if (file.stream.header) stream_publish(&file.stream);
    pthread_mutex_unlock(&lock);
}

static void *sample(void *unused) {
    own_tid = (int)syscall(SYS_gettid);
    pthread_setname_np(pthread_self(), "tb-itt sampler");
    go_round(false);
    sem_post(&started);
    for (bool is_last = false; !is_last;) {
        struct timespec due;
        clock_gettime(CLOCK_REALTIME, &due);
        due.tv_sec += (due.tv_nsec + ROUND_NS) / 1000000000;
        due.tv_nsec = (due.tv_nsec + ROUND_NS) % 1000000000;
        is_last = !sem_timedwait(&stopping, &due);
        go_round(is_last);
    }
    return unused;
}

int sampler_start(const struct perf_settings *settings) {
    sigset_t every_signal, callers_signals;
    sampler_stop();
    sample_file_open(&file, settings);
    sem_init(&started, 0, 0);
    sem_init(&stopping, 0, 0);
    /* The program's signals are for its own threads. */
    sigfillset(&every_signal);
    pthread_sigmask(SIG_SETMASK, &every_signal, &callers_signals);
    int error = pthread_create(&thread, NULL, sample, NULL);
    pthread_sigmask(SIG_SETMASK, &callers_signals, NULL);
    while (!error && sem_wait(&started) && errno == EINTR) {}
    return error;
}

void sampler_stop(void) {
    if (!own_tid) return;
    sem_post(&stopping);
    pthread_join(thread, NULL);
    pthread_mutex_lock(&lock);
    own_tid = 0;
    stream_trim(&file.stream);
    stream_abandon(&file.stream);
    pthread_mutex_unlock(&lock);
}

void sampler_look_for_threads(void) {
    pthread_mutex_lock(&lock);
    /* After the last round the list is empty, and must stay so. */
    if (own_tid && all_watched) roster_visit(watch);
    pthread_mutex_unlock(&lock);
}

void sampler_before_fork(void) {
    pthread_mutex_lock(&lock);
    code_map_lock();
}

/* A child has neither the thread nor the rings: the kernel does not copy their mappings. */
void sampler_after_fork(bool in_child) {
    while (in_child && all_watched) {
        struct watched *watched = all_watched;
        all_watched = watched->next;
        free(watched);
    }
    if (in_child && own_tid) {
        own_tid = 0;
        stream_abandon(&file.stream);
    }
    code_map_unlock();
    pthread_mutex_unlock(&lock);
}
