/* The threads of this process, as /proc lists them. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

/* False once the thread has ended. */
static inline bool thread_cpu_ns(int tid, uint64_t *cpu_ns) {
    struct timespec time;
    if (clock_gettime((clockid_t)(~(unsigned)tid << 3 | 6), &time)) return false;
    *cpu_ns = (uint64_t)time.tv_sec * 1000000000u + (uint64_t)time.tv_nsec;
    return true;
}

static inline void roster_visit(void (*visit)(int tid)) {
    DIR *folder = opendir("/proc/self/task");
    if (!folder) return;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.') visit(atoi(entry->d_name));
    closedir(folder);
}
