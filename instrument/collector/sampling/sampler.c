#include "sampler.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "../labels.h"
#include "../own_thread.h"
#include "../roster.h"
#include "../ticks.h"
#include "code_map.h"

#define LONGEST_ROUND_NS (is_sparing ? 80000000 : 40000000)
#define SHORTEST_ROUND_NS 1000000
/* Listing the threads costs more than the rest of a round. Without news of one, it is done only this seldom. */
#define ROUNDS_A_LISTING 25

struct watched {
    struct watched *next;
    struct perf_ring ring; /* Without a page if the thread could not be sampled. */
    struct ticker ticker;
    bool is_listed, is_named, has_just_run;
    bool is_parked; /* It is idle, and users may lock only so much memory, so it has no ring for now. */
    uint64_t parked_cpu_ns, active_at_ns;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct watched *all_watched;
static struct sample_file file;
static unsigned rounds_until_listing;
static _Atomic uint64_t round_ns;

static int open_ring(struct watched *watched, size_t data_bytes) {
    int error = perf_ring_open(&watched->ring, &file.settings, watched->ticker.tid, data_bytes);
    watched->ticker = (struct ticker){.tid = watched->ticker.tid};
    watched->active_at_ns = now_ns();
    uint64_t safe_ns = perf_ring_lasts_ns(&file.settings, data_bytes) / 8;
    if (!error && safe_ns < round_ns) round_ns = safe_ns > SHORTEST_ROUND_NS ? safe_ns : SHORTEST_ROUND_NS;
    return error;
}

static void park(struct watched *watched) {
    perf_ring_close(&watched->ring);
    watched->is_parked = thread_cpu_ns(watched->ticker.tid, &watched->parked_cpu_ns);
}

static void note_refusal(struct watched *watched, int error) {
    if (error && error != ESRCH) sample_file_append(&file, SAMPLE_REFUSED, watched->ticker.tid, now_ns(), (uint64_t)error, 0);
}

static bool park_the_idlest(void) {
    struct watched *idlest = NULL;
    for (struct watched *watched = all_watched; watched; watched = watched->next)
        if (watched->ring.page && !watched->has_just_run && (!idlest || watched->active_at_ns < idlest->active_at_ns))
            idlest = watched;
    if (idlest) park(idlest);
    return idlest;
}

/* A parked thread that has run gets an idle one's ring. The time that it had no samples for still counts. */
static void unpark_if_busy(struct watched *watched) {
    uint64_t cpu_ns;
    if (!thread_cpu_ns(watched->ticker.tid, &cpu_ns) || cpu_ns - watched->parked_cpu_ns < file.settings.period_ns) return;
    size_t data_bytes = perf_ring_wanted_bytes(&file.settings);
    int error;
    while ((error = open_ring(watched, data_bytes)) == ENOMEM)
        if (!park_the_idlest() && (data_bytes /= 4) < SMALLEST_RING_BYTES) break;
    sample_file_append(&file, SAMPLE_UNSEEN, watched->ticker.tid, now_ns(), 0, cpu_ns - watched->parked_cpu_ns);
    watched->is_parked = false;
    watched->has_just_run = true;
    note_refusal(watched, error);
}

static void watch(int tid) {
    struct watched *watched = all_watched;
    while (watched && watched->ticker.tid != tid) watched = watched->next;
    if (!watched && !is_own_thread(tid) && (watched = calloc(1, sizeof *watched))) {
        watched->ticker.tid = tid;
        watched->next = all_watched;
        all_watched = watched;
        rounds_until_listing = 0; /* It may have started another before it was watched. */
        int error = open_ring(watched, perf_ring_wanted_bytes(&file.settings));
        if (error == ENOMEM) park(watched);
        else note_refusal(watched, error);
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
    if (!watched->ring.page && !watched->is_parked) rounds_until_listing = 0;
    watched->has_just_run = false;
    while (watched->ring.page && perf_ring_next(&watched->ring, &record)) {
        watched->has_just_run = true;
        if (record.header.type != PERF_RECORD_SAMPLE && record.header.type != PERF_RECORD_SWITCH) rounds_until_listing = 0;
        if (record.header.type == PERF_RECORD_SAMPLE && !watched->is_named) write_name(watched);
        ticker_take(&watched->ticker, &file, &record);
    }
    if (watched->has_just_run) watched->active_at_ns = now_ns();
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

static uint64_t go_round(bool is_last) {
    pthread_mutex_lock(&lock);
    code_map_refresh();
    for (struct watched *watched = all_watched; watched; watched = watched->next) {
        drain(watched);
        watched->is_listed = false;
    }
    for (struct watched *watched = all_watched; watched; watched = watched->next)
        if (watched->is_parked) unpark_if_busy(watched);
    if (is_last) {
        drop_unlisted();
    } else if (!all_watched || !rounds_until_listing--) {
        rounds_until_listing = ROUNDS_A_LISTING;
        roster_visit(watch);
        drop_unlisted();
    }
    if (file.stream.header) stream_publish(&file.stream);
    pthread_mutex_unlock(&lock);
    return round_ns;
}

static struct own_thread sampler = {.name = "tb-itt sampler", .round = go_round};

int sampler_start(const struct perf_settings *settings) {
    sampler_stop();
    sample_file_open(&file, settings);
    round_ns = LONGEST_ROUND_NS;
    return own_thread_start(&sampler);
}

void sampler_stop(void) {
    if (!own_thread_stop(&sampler)) return;
    pthread_mutex_lock(&lock);
    stream_trim(&file.stream);
    stream_abandon(&file.stream);
    pthread_mutex_unlock(&lock);
}

void sampler_look_for_threads(void) {
    pthread_mutex_lock(&lock);
    /* After the last round the list is empty, and must stay so. */
    if (sampler.tid && all_watched) roster_visit(watch);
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
    if (in_child && sampler.tid) {
        sampler.tid = 0;
        stream_abandon(&file.stream);
    }
    code_map_unlock();
    pthread_mutex_unlock(&lock);
}
