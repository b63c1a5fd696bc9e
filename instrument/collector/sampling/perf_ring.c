#include "perf_ring.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../capture.h"
#include "../median.h"

#define PAGE_BYTES 4096u
#define USUAL_PAGES 16u
#define MOST_PAGES 64u
/* A ring should outlast a sampler that is kept from its core. */
#define WANTED_NS 400000000u
#define GROUP_FORMAT (PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* User mode only, which is all that the default settings allow without root. */
static int open_event(struct perf_event_attr attributes, int tid, int leader) {
    attributes.size = sizeof attributes;
    attributes.exclude_kernel = attributes.exclude_hv = attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    return (int)syscall(SYS_perf_event_open, &attributes, tid, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

static void *map(int fd, size_t bytes) {
    void *address = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return address == MAP_FAILED ? NULL : address;
}

uint64_t perf_ring_lasts_ns(const struct perf_settings *settings, size_t data_bytes) {
    size_t sample_words = settings->counters ? 7 + settings->counters : 3;
    return data_bytes / (sample_words * 8) * settings->period_ns;
}

size_t perf_ring_wanted_bytes(const struct perf_settings *settings) {
    size_t pages = USUAL_PAGES;
    while (pages < MOST_PAGES && perf_ring_lasts_ns(settings, pages * PAGE_BYTES) < WANTED_NS) pages *= 2;
    return pages * PAGE_BYTES;
}

static int fill(struct perf_ring *ring, const struct perf_settings *settings, int tid, int leader) {
    ring->page = map(leader, PAGE_BYTES + ring->data_bytes);
    if (!ring->page) return ENOMEM;
    for (size_t i = 0; i < settings->counters; i++) {
        struct counter_kind kind = settings->kinds[i];
        int fd = open_event((struct perf_event_attr){.type = (uint32_t)kind.type, .config = kind.config}, tid, leader);
        if (fd < 0) return errno;
        ring->counter_pages[i] = map(fd, PAGE_BYTES);
        close(fd);
        if (!ring->counter_pages[i]) return ENOMEM;
    }
    return ioctl(leader, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP) ? errno : 0;
}

/* The leader's descriptor, or minus an errno. */
static int open_group(struct perf_ring *ring, const struct perf_settings *settings, int tid, size_t data_bytes) {
    struct perf_event_attr clock = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = settings->period_ns,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | (settings->counters ? PERF_SAMPLE_READ : 0),
        .read_format = GROUP_FORMAT,
        .disabled = 1,
        .context_switch = 1,
        .task = 1,
        .sample_id_all = 1,
    };
    *ring = (struct perf_ring){.data_bytes = data_bytes};
    int leader = open_event(clock, tid, -1);
    if (leader < 0) return -errno;
    int error = fill(ring, settings, tid, leader);
    if (!error) return leader;
    perf_ring_close(ring);
    close(leader);
    return -error;
}

int perf_ring_open(struct perf_ring *ring, const struct perf_settings *settings, int tid, size_t data_bytes) {
    int leader = open_group(ring, settings, tid, data_bytes);
    if (leader < 0) return -leader;
    close(leader);
    return 0;
}

int perf_try(const struct perf_settings *settings) {
    struct perf_ring ring;
    struct {
        uint64_t values, enabled_ns, running_ns, counts[MAX_COUNTERS + 1];
    } group = {0};
    int leader = open_group(&ring, settings, 0, PAGE_BYTES);
    if (leader < 0) return -leader;
    /* Where another user of the counters takes turns with us, ours comes within a few ticks. */
    while (read(leader, &group, sizeof group) > 0 && !group.running_ns && group.enabled_ns && group.enabled_ns < 20000000) {}
    perf_ring_close(&ring);
    close(leader);
    return group.running_ns ? 0 : EBUSY;
}

/* The median of the gaps that a spinning thread sees in the clock where the ring has grown. */
uint64_t perf_sample_cost_ns(void) {
    enum { PERIOD_NS = 100000, GAPS = 21, LEAST_GAP_NS = 300 };
    struct perf_ring ring;
    uint64_t gaps_ns[GAPS];
    size_t count = 0;
    if (perf_ring_open(&ring, &(struct perf_settings){.period_ns = PERIOD_NS}, 0, PAGE_BYTES)) return 0;
    for (uint64_t last_ns = now_ns(), head = 0, turns = 0; count < GAPS && turns < 1000000; turns++) {
        uint64_t new_head = __atomic_load_n(&ring.page->data_head, __ATOMIC_ACQUIRE), time_ns = now_ns();
        bool was_sampled = __atomic_load_n(&ring.page->data_head, __ATOMIC_ACQUIRE) != head;
        if (was_sampled && time_ns - last_ns > LEAST_GAP_NS) gaps_ns[count++] = time_ns - last_ns;
        head = new_head, last_ns = time_ns;
    }
    perf_ring_close(&ring);
    return count ? median_ns(gaps_ns, count) : 0;
}

bool perf_ring_next(struct perf_ring *ring, struct perf_record *record) {
    uint64_t tail = ring->page->data_tail;
    if (tail == __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE)) return false;
    const char *data = (const char *)ring->page + PAGE_BYTES;
    /* Records are whole words, and may wrap around the end. */
    memcpy(&record->header, data + tail % ring->data_bytes, 8);
    for (size_t at = 8; at < record->header.size && at < sizeof *record; at += 8)
        memcpy((char *)record + at, data + (tail + at) % ring->data_bytes, 8);
    __atomic_store_n(&ring->page->data_tail, tail + record->header.size, __ATOMIC_RELEASE);
    return true;
}

void perf_ring_close(struct perf_ring *ring) {
    for (size_t i = 0; i < MAX_COUNTERS; i++)
        if (ring->counter_pages[i]) munmap(ring->counter_pages[i], PAGE_BYTES);
    if (ring->page) munmap(ring->page, PAGE_BYTES + ring->data_bytes);
    *ring = (struct perf_ring){0};
}
