/* Not a PMU. Preloaded, it answers perf_event_open as a kernel with one would, and counts what `pmu_run` is told.
 *
 * It has room for five hardware events in a group. Where another user takes turns with that group, the kernel takes
 * the whole group off, its clock too: samples come less often, and each says for how long it ran.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define COUNTERS 5
#define PAGE_BYTES 4096
#define FILE_BYTES (65 * PAGE_BYTES)
#define SAMPLE_WORDS 7

/* The main thread's group. Other threads get one that stays silent. */
static struct {
    struct perf_event_mmap_page *page;
    uint64_t period_ns, enabled_ns, running_ns, counts[COUNTERS];
} group;
static struct perf_event_mmap_page *opened;
static int leader_fd = -1, members;

static long open_event(const struct perf_event_attr *attributes, int tid, int leader) {
    if (leader >= 0 && members == COUNTERS) return errno = EINVAL, -1;
    int fd = memfd_create("stand-in", MFD_CLOEXEC);
    if (ftruncate(fd, FILE_BYTES)) return -1;
    if (leader >= 0) return members++, fd;
    leader_fd = fd;
    members = 0;
    opened = mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    /* What a read of the group gives: its size, and that it was enabled and ran. */
    memcpy(opened, (uint64_t[]){1, 1, 1}, 3 * sizeof(uint64_t));
    if (tid == getpid()) {
        group.period_ns = attributes->sample_period;
        __atomic_store_n(&group.page, opened, __ATOMIC_RELEASE);
    }
    return fd;
}

long syscall(long number, ...) {
    long words[6];
    va_list given;
    va_start(given, number);
    for (int i = 0; i < 6; i++) words[i] = va_arg(given, long);
    va_end(given);
    if (number == SYS_perf_event_open) return open_event((void *)words[0], (int)words[1], (int)words[3]);
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

int ioctl(int fd, unsigned long request, void *argument) {
    int (*real)(int, unsigned long, void *) = dlsym(RTLD_NEXT, "ioctl");
    return request == PERF_EVENT_IOC_ENABLE && fd == leader_fd ? 0 : real(fd, request, argument);
}

/* `rates` are the events of one period. The group gets one period in every `turns`. All must fit the ring unwrapped. */
void pmu_run(int periods, int turns, const uint64_t rates[COUNTERS]) {
    while (!__atomic_load_n(&group.page, __ATOMIC_ACQUIRE)) usleep(1000);
    for (int done = 0; done < periods; done += turns) {
        usleep(turns * group.period_ns / 1000);
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        group.enabled_ns += turns * group.period_ns;
        group.running_ns += group.period_ns;
        uint64_t record[SAMPLE_WORDS + COUNTERS] = {
            0, (uint64_t)pmu_run, now.tv_sec * 1000000000ull + now.tv_nsec,
            1 + COUNTERS, group.enabled_ns, group.running_ns, group.running_ns,
        };
        memcpy(record, &(struct perf_event_header){PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof record}, 8);
        for (int i = 0; i < COUNTERS; i++) record[SAMPLE_WORDS + i] = group.counts[i] += rates[i];
        memcpy((char *)group.page + PAGE_BYTES + group.page->data_head, record, sizeof record);
        __atomic_store_n(&group.page->data_head, group.page->data_head + sizeof record, __ATOMIC_RELEASE);
    }
}
