#include "cpu_times.h"

#include <cpuid.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../proc_text.h"

static uint64_t tick_ns(void) { return 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK); }

static bool read_times(const char *folder, int id, struct process_times *times) {
    /* As proc(5) numbers the fields. */
    enum { STATE = 3, PARENT, USER = 14, KERNEL, REAPED_USER, REAPED_KERNEL, CPU = 39 };
    char text[2048], *field;
    uint64_t values[CPU + 1] = {0};
    /* The command, in brackets, may hold anything. */
    if (!read_proc_text(folder, id, "stat", text, sizeof text) || !(field = strrchr(text, ')'))) return false;
    bool is_running = !strncmp(field, ") R", 3);
    for (int i = STATE; i <= CPU && (field = strchr(field, ' ')); i++) values[i] = strtoull(++field, NULL, 10);
    *times = (struct process_times){(int)values[PARENT], (int)values[CPU], is_running,
                                    (values[USER] + values[KERNEL]) * tick_ns(),
                                    (values[REAPED_USER] + values[REAPED_KERNEL]) * tick_ns()};
    return true;
}

bool read_process_times(int pid, struct process_times *times) { return read_times("/proc", pid, times); }

bool read_thread_times(int tid, struct process_times *times) { return read_times("/proc/self/task", tid, times); }

/* Asked once, since the instruction leaves a virtual machine. */
static bool is_virtual(void) {
    static unsigned leaf, unused, features;
    if (!leaf) __get_cpuid(1, &leaf, &unused, &features, &unused);
    return features >> 31;
}

/* A tickless kernel measures idle time, but only samples user and kernel time. So busy is what is left over. */
void read_machine_times(struct machine_times *times) {
    enum { USER, NICE, KERNEL, IDLE, IO_WAIT, INTERRUPTS, SOFT_INTERRUPTS, STOLEN, COLUMNS };
    static char text[1 << 18];
    CPU_ZERO(&times->listed);
    times->forks = 0, times->tells_stolen = !is_virtual();
    if (!read_file_text("/proc/stat", text, sizeof text)) return;
    for (char *line = text; (line = strchr(line, '\n')) && !strncmp(line, "\ncpu", 4);) {
        uint64_t cpu = strtoull(line + 4, &line, 10), ticks[COLUMNS];
        for (int i = 0; i < COLUMNS; i++) ticks[i] = strtoull(line, &line, 10);
        if (cpu >= CPU_SETSIZE || !(ticks[USER] | ticks[KERNEL] | ticks[IDLE])) continue;
        CPU_SET(cpu, &times->listed);
        times->not_busy_ns[cpu] = 0;
        for (int i = IDLE; i < COLUMNS; i++) times->not_busy_ns[cpu] += ticks[i] * tick_ns();
        times->stolen_ns[cpu] = ticks[STOLEN] * tick_ns();
        /* Some hypervisors never tell. */
        times->tells_stolen |= ticks[STOLEN] > 0;
    }
    const char *forks = strstr(text, "\nprocesses ");
    if (forks) sscanf(forks, " processes %" SCNu64, &times->forks);
}

bool read_throttled_ns(const char *path, uint64_t *throttled_ns) {
    char text[1024], unit[5], *line;
    uint64_t value;
    if (!read_file_text(path, text, sizeof text) || !(line = strstr(text, "\nthrottled_"))) return false;
    if (sscanf(line, " throttled_%4s %" SCNu64, unit, &value) != 2) return false;
    *throttled_ns = strcmp(unit, "usec") ? value : value * 1000;
    return true;
}
