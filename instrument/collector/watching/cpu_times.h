/* What /proc says of the time that CPUs and processes have spent. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

struct process_times {
    int parent, cpu;            /* The CPU is where its main thread last ran. */
    bool is_running;            /* That thread. */
    uint64_t own_ns, reaped_ns; /* Of all its threads; of the children that it has waited for, and theirs. */
};

struct machine_times {
    cpu_set_t listed; /* Empty in a sandbox that shows only zeros. */
    /* Not busy is the time that went to no process: idle, in interrupts, or stolen. */
    uint64_t not_busy_ns[CPU_SETSIZE], stolen_ns[CPU_SETSIZE];
    uint64_t forks;
    bool tells_stolen;
};

bool read_process_times(int pid, struct process_times *times);
/* Of one thread of this process. */
bool read_thread_times(int tid, struct process_times *times);
/* For one thread only. */
void read_machine_times(struct machine_times *times);
/* From a control group's cpu.stat, of either version. It is a sum over the CPUs. */
bool read_throttled_ns(const char *path, uint64_t *throttled_ns);
