#include "memory.h"

#include <unistd.h>

#include "../itt_abi.h"
#include "../own_thread.h"
#include "../roster.h"
#include "../stream.h"
#include "family.h"

#define LOOK_NS 20000000
/* Once the process has not been larger than ever for a while. */
#define CALM_LOOK_NS 100000000
#define CALM_AFTER_NS 1000000000
#define LONGEST_SILENCE_NS 1000000000
#define LISTING_NS 250000000
#define CENSUS_NS 100000000
/* Listing processes and walking their pages are paced by their own cost: the pause is so many times as long. */
#define SPARING (is_sparing ? 5 : 1)
#define LISTING_PAUSE (500 * SPARING)
#define PAUSE_ALONE (1000 * SPARING)
#define PAUSE_WITH_WORKERS (100 * SPARING)
/* For the first workers, and for a while if workers grow, since a trend takes several censuses to tell. */
#define EAGER_PAUSE 10
#define FIRST_CENSUSES 3
#define MOST_EAGER_CENSUSES 30
/* Records come half as often after each such share of the budget, or so many bytes. */
#define THINNING_SHARE 256
#define MOST_THINNING_BYTES (2u << 20)

static uint64_t go_round(bool is_last);

static struct own_thread watcher = {.name = "tb-itt memory", .round = go_round};
static struct stream stream;
static struct family family;
static _Atomic uint64_t forked_ns;
static struct watch {
    struct residence written, latest;
    uint32_t peak, written_peak; /* Since the last record, and of all records. */
    uint32_t most_data;
    uint64_t rose_ns, born_ns;
    uint64_t written_ns, listed_ns, counted_ns, looked_ns;
    uint64_t listing_cost_ns, census_cost_ns;
    uint64_t workers_private; /* At the last census. */
    unsigned eager_censuses;
    bool has_newborn, has_changed, workers_grow;
} watch;

static void append(enum memory_kind kind, int pid, uint64_t time_ns, const uint32_t kib[4]) {
    uint64_t words[MEMORY_WORDS] = {time_ns, kib[0] | (uint64_t)kib[1] << 32, kib[2] | (uint64_t)kib[3] << 32,
                                    (uint32_t)pid | (uint64_t)kind << 32};
    if (!capture.stopped && stream_reserve(&stream, 1)) stream_append(&stream, words, MEMORY_WORDS);
}

/* The least time between records. */
static uint64_t spacing_ns(void) {
    uint64_t share = capture.control->max_bytes / THINNING_SHARE + 1024;
    uint64_t halvings = stream_offset(&stream, stream.count) / (share < MOST_THINNING_BYTES ? share : MOST_THINNING_BYTES);
    return ((uint64_t)LOOK_NS << (halvings < 30 ? halvings : 30)) - LOOK_NS;
}

static void look_at_self(uint64_t time_ns, bool must_write) {
    struct residence now;
    if (!read_residence(getpid(), &now)) return;
    /* The kernel's own peak misses nothing, but may be from before the capture. Only its rises count. */
    uint32_t peak = watch.written_ns && now.peak > watch.latest.peak ? now.peak : now.data + now.files;
    if (peak > watch.peak) watch.peak = peak;
    if (now.data > watch.most_data + watch.most_data / 1024) watch.most_data = now.data, watch.rose_ns = time_ns;
    watch.latest = now;
    uint64_t silence_ns = time_ns - watch.written_ns;
    bool has_changed = now.data != watch.written.data || now.files != watch.written.files ||
                       watch.peak > now.data + now.files;
    bool is_due = silence_ns >= spacing_ns() && (has_changed || silence_ns >= LONGEST_SILENCE_NS);
    /* However thin the records have become, a climb towards the limit is seen. */
    if (!(must_write || is_due || watch.peak > watch.written_peak + watch.written_peak / 128)) return;
    /* A change belongs to the time since the last look, not since the last record. */
    if (has_changed && !spacing_ns() && watch.looked_ns > watch.written_ns) {
        const struct residence *old = &watch.written;
        append(MEMORY_OWN, getpid(), watch.looked_ns, (uint32_t[]){old->data, old->files, old->swapped, old->data + old->files});
    }
    append(MEMORY_OWN, getpid(), time_ns, (uint32_t[]){now.data, now.files, now.swapped, watch.peak});
    if (watch.peak > watch.written_peak) watch.written_peak = watch.peak;
    watch.written = now, watch.written_ns = time_ns, watch.peak = 0;
}

static void note_change(int pid, bool is_new) {
    watch.has_newborn |= is_new;
    watch.has_changed = true;
    if (now_ns() - watch.counted_ns >= spacing_ns())
        append(is_new ? MEMORY_BIRTH : MEMORY_DEATH, pid, is_new ? watch.born_ns : watch.listed_ns, (uint32_t[4]){0});
}

/* Shares add up only among the same processes, so a census during which one has gone is void. */
static void take_census(uint64_t time_ns) {
    static struct residence residences[MAX_RELATIVES];
    static struct shares shares[MAX_RELATIVES];
    static bool is_alive[MAX_RELATIVES];
    struct residence after;
    for (size_t i = 0; i < family.count; i++) {
        is_alive[i] = read_residence(family.pids[i], &residences[i]);
        if (is_alive[i] && !read_shares(family.pids[i], &residences[i], &shares[i]))
            shares[i] = (struct shares){residences[i].data, UNKNOWN_KIB, UNKNOWN_KIB};
    }
    for (size_t i = 1; i < family.count; i++)
        if (is_alive[i] && !read_residence(family.pids[i], &after)) return;
    uint64_t private = 0;
    for (size_t i = 0; i < family.count; i++) {
        private += i && is_alive[i] && shares[i].private_data != UNKNOWN_KIB ? shares[i].private_data : 0;
        uint32_t kib[] = {shares[i].data, residences[i].files, shares[i].proportional_data, shares[i].private_data};
        if (is_alive[i]) append(MEMORY_SHARES, family.pids[i], time_ns, kib);
    }
    if (!watch.has_changed) watch.workers_grow = private > watch.workers_private + residences[0].data / 400;
    watch.workers_private = private, watch.has_changed = false;
}

static uint64_t own_cpu_ns(void) {
    uint64_t cpu_ns = 0;
    thread_cpu_ns(watcher.tid, &cpu_ns);
    return cpu_ns;
}

static void list_family(uint64_t time_ns) {
    uint64_t start_ns = own_cpu_ns();
    watch.has_newborn = false;
    watch.born_ns = forked_ns > watch.listed_ns ? forked_ns : time_ns;
    watch.listed_ns = time_ns;
    family_refresh(&family, getpid(), note_change);
    watch.listing_cost_ns = own_cpu_ns() - start_ns;
}

static void look_at_family(uint64_t time_ns) {
    bool is_eager = family.count > 1 && watch.eager_censuses < (watch.workers_grow ? MOST_EAGER_CENSUSES : FIRST_CENSUSES);
    uint64_t pause = is_eager ? EAGER_PAUSE : family.count > 1 ? PAUSE_WITH_WORKERS : PAUSE_ALONE;
    bool is_due = time_ns - watch.counted_ns >= CENSUS_NS + spacing_ns() + watch.census_cost_ns * pause;
    bool was_just_listed = watch.listed_ns == watch.looked_ns;
    bool is_stale = time_ns - watch.listed_ns >= LISTING_NS + watch.listing_cost_ns * LISTING_PAUSE;
    if (is_due ? !was_just_listed : is_stale || forked_ns > watch.listed_ns) {
        list_family(time_ns);
        /* Until a child of vfork runs its program, it has its parent's very memory. So the census waits one look. */
        if (watch.has_newborn) return;
    }
    if (!is_due) return;
    uint64_t start_ns = own_cpu_ns();
    take_census(time_ns);
    watch.counted_ns = time_ns, watch.census_cost_ns = own_cpu_ns() - start_ns;
    watch.eager_censuses += is_eager;
}

static uint64_t go_round(bool is_last) {
    uint64_t time_ns = now_ns();
    look_at_self(time_ns, is_last || !watch.written_ns);
    /* The program waits for the first round and the last. */
    if (watch.looked_ns && !is_last) look_at_family(time_ns);
    watch.looked_ns = time_ns;
    if (stream.header) stream_publish(&stream);
    return (time_ns - watch.rose_ns < CALM_AFTER_NS ? LOOK_NS : CALM_LOOK_NS) * SPARING;
}

static void after_fork_in_parent(void) { forked_ns = now_ns(); }

/* The watcher may have been stopped halfway through anything, so its stream is left alone. */
static void after_fork_in_child(void) { watcher.tid = 0; }

__attribute__((constructor)) static void on_load(void) { pthread_atfork(NULL, after_fork_in_parent, after_fork_in_child); }

void memory_stop(void) {
    if (!own_thread_stop(&watcher)) return;
    stream_trim(&stream);
    stream_abandon(&stream);
}

/* Gives 0 or an errno. */
EXPORT int tbitt_watch_memory(void) {
    memory_stop();
    stream = (struct stream){.name = "memory", .magic = MEMORY_MAGIC, .words = MEMORY_WORDS};
    watch = (struct watch){0};
    family.count = 0;
    return own_thread_start(&watcher);
}
