#include "runners.h"

#include <unistd.h>

#include "../own_thread.h"
#include "../roster.h"
#include "cpu_times.h"

#define MAX_RUNNERS 512

static struct circle {
    int ids[MAX_RUNNERS];
    size_t count, turn;
} threads, processes;
static struct listing {
    struct {
        int tid;
        uint64_t cpu_ns;
    } threads[MAX_RUNNERS];
    size_t count;
} listing, earlier;
static uint64_t least_busy_ns;

static void add(struct circle *circle, int id) {
    if (circle->count < MAX_RUNNERS) circle->ids[circle->count++] = id;
}

static void note_thread(int tid) {
    uint64_t cpu_ns, before_ns = 0;
    if (is_own_thread(tid) || listing.count == MAX_RUNNERS || !thread_cpu_ns(tid, &cpu_ns)) return;
    for (size_t i = 0; i < earlier.count; i++)
        if (earlier.threads[i].tid == tid) before_ns = earlier.threads[i].cpu_ns;
    listing.threads[listing.count].tid = tid, listing.threads[listing.count++].cpu_ns = cpu_ns;
    if (cpu_ns > before_ns + least_busy_ns) add(&threads, tid);
}

void runners_list_threads(uint64_t elapsed_ns) {
    earlier = listing;
    listing.count = threads.count = processes.count = 0, least_busy_ns = elapsed_ns / BUSY_PARTS;
    roster_visit(note_thread);
    if (!threads.count) add(&threads, getpid());
}

void runners_add_process(int pid) { add(&processes, pid); }

static int next_cpu(struct circle *circle, bool (*read_times)(int, struct process_times *)) {
    struct process_times times;
    if (!circle->count) return -1;
    return read_times(circle->ids[circle->turn++ % circle->count], &times) && times.is_running ? times.cpu : -1;
}

int runners_next_cpu(void) {
    int cpu = next_cpu(&threads, read_thread_times);
    return cpu < 0 ? next_cpu(&processes, read_process_times) : cpu;
}
