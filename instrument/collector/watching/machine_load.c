#include "machine_load.h"

#include <stdio.h>
#include <unistd.h>

#include "../itt_abi.h"
#include "../own_thread.h"
#include "../roster.h"
#include "../stream.h"
#include "cpu_times.h"
#include "family.h"
#include "probe.h"
#include "runners.h"

#define ROUND_NS 125000000
/* Rounds are paced by their usual cost, which grows with the machine: the pause is at least so many times as long. */
#define PAUSE (is_sparing ? 1500 : 200)
/* They come half as often after each such share of the budget, or so many bytes. */
#define THINNING_SHARE 256
#define MOST_THINNING_BYTES (1u << 20)
/* A neighbour on the core comes and goes within a round, so a round is cut into turns that each take a probe. */
#define TURNS (is_sparing ? 1 : 6)

static uint64_t go_round(bool is_last);

static struct own_thread meter = {.name = "tb-itt machine", .round = go_round};
static struct stream stream;
static struct family family;
static char throttling_path[PATH_MAX];
static struct machine_times machine, machine_before;
static cpu_set_t usable;
/* The program's processes, each after its parent. */
static struct member {
    int pid;
    struct process_times counted, latest;
} members[MAX_RELATIVES];
static struct state {
    int root;
    size_t members;
    bool has_started, had_forks;
    uint64_t read_ns, cost_ns, pause_ns;
    unsigned turns, probes; /* Since the last reading. */
    uint64_t probes_ns, quickest_ns;
    uint64_t own_ns, stolen_ns; /* Since the first reading. */
    int64_t busy_ns;
} state;

static void append(enum load_kind kind, uint32_t number, uint64_t time_ns, uint64_t value, uint64_t second) {
    uint64_t words[LOAD_WORDS] = {time_ns, value, second, number | (uint64_t)kind << 32};
    if (!capture.stopped && stream_reserve(&stream, 1)) stream_append(&stream, words, LOAD_WORDS);
}

static uint64_t growth(uint64_t now, uint64_t before) { return now > before ? now - before : 0; }

static void note_member(int pid, bool is_new) {
    if (is_new && state.members < MAX_RELATIVES) members[state.members++] = (struct member){.pid = pid};
}

/* The root is the launcher, if this process descends from it. */
static void find_root(uint64_t time_ns) {
    struct process_times times;
    int pid = getpid();
    while (pid && pid != state.root) pid = read_process_times(pid, &times) ? times.parent : 0;
    state.root = pid = pid ? pid : getpid();
    note_member(state.root, true);
    append(LOAD_ROOT, pid, time_ns, 0, 0);
    while (read_process_times(pid, &times) && (pid = times.parent)) append(LOAD_ANCESTOR, pid, time_ns, 0, 0);
}

/* Gives what had been counted of those that are gone. Their parents are read again, to see what they took over. */
static uint64_t read_members(void) {
    uint64_t gone_ns = 0;
    for (size_t before = SIZE_MAX; before != state.members;) {
        before = state.members, state.members = 0;
        for (struct member *member = members; member < members + before; member++) {
            if (read_process_times(member->pid, &member->latest)) members[state.members++] = *member;
            else gone_ns += member->counted.own_ns + member->counted.reaped_ns;
        }
    }
    return gone_ns;
}

static void add_affinity(int tid) {
    cpu_set_t own;
    if (!is_own_thread(tid) && !sched_getaffinity(tid, sizeof own, &own)) CPU_OR(&usable, &usable, &own);
}

/* Also finds the CPUs to hold that time against: those of this process, and of any other that was busy. */
static void count_program(uint64_t time_ns, uint64_t elapsed_ns) {
    uint64_t gone_ns = read_members(), used_ns = 0, reaped_ns = 0, cpu_bits = 0;
    uint32_t busy_processes = 0;
    CPU_ZERO(&usable);
    add_affinity(getpid());
    /* OpenMP may have bound each thread to a CPU of its own. */
    if (CPU_COUNT(&usable) < CPU_COUNT(&machine.listed)) roster_visit(add_affinity);
    runners_list_threads(elapsed_ns);
    for (struct member *member = members; member < members + state.members; member++) {
        uint64_t own_ns = growth(member->latest.own_ns, member->counted.own_ns);
        used_ns += own_ns, reaped_ns += growth(member->latest.reaped_ns, member->counted.reaped_ns);
        member->counted = member->latest;
        if (!elapsed_ns || own_ns <= elapsed_ns / BUSY_PARTS) continue;
        busy_processes++, add_affinity(member->pid);
        if (member->pid != getpid()) runners_add_process(member->pid);
    }
    if (elapsed_ns) state.own_ns += used_ns + growth(reaped_ns, gone_ns);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) cpu_bits |= (uint64_t)CPU_ISSET(cpu, &usable) << cpu % 64;
    if (state.members) append(LOAD_PROGRAM, busy_processes, time_ns, state.own_ns, cpu_bits);
}

static void count_cpus(uint64_t time_ns, uint64_t elapsed_ns) {
    cpu_set_t known;
    CPU_AND(&known, &usable, &machine.listed);
    if (elapsed_ns) CPU_AND(&known, &known, &machine_before.listed);
    if (!CPU_COUNT(&known) || !CPU_EQUAL(&known, &usable)) return;
    for (int cpu = 0; elapsed_ns && cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &usable)) continue;
        /* Ticks are rounded down, so one round may be below zero. The next makes up for it. */
        state.busy_ns += (int64_t)(elapsed_ns - (machine.not_busy_ns[cpu] - machine_before.not_busy_ns[cpu]));
        state.stolen_ns += growth(machine.stolen_ns[cpu], machine_before.stolen_ns[cpu]);
    }
    append(LOAD_CPUS, machine.tells_stolen, time_ns, (uint64_t)state.busy_ns, state.stolen_ns);
}

static uint64_t take_readings(void) {
    uint64_t throttled_ns;
    machine_before = machine;
    read_machine_times(&machine);
    uint64_t time_ns = now_ns(), elapsed_ns = state.read_ns ? time_ns - state.read_ns : 0;
    if (!elapsed_ns) find_root(time_ns);
    /* Listing is dear. It is done once more after a fork, which may have been counted before it could be listed. */
    bool has_forks = !elapsed_ns || !machine.forks || machine.forks != machine_before.forks;
    if (has_forks || state.had_forks) family_refresh(&family, state.root, note_member);
    /* The first listing asks every process of the machine for its parent, so the times have become stale. */
    if (!elapsed_ns) read_machine_times(&machine), time_ns = now_ns();
    state.had_forks = has_forks, state.read_ns = time_ns;
    count_program(time_ns, elapsed_ns);
    count_cpus(time_ns, elapsed_ns);
    if (read_throttled_ns(throttling_path, &throttled_ns)) append(LOAD_THROTTLED, 0, time_ns, throttled_ns, 0);
    return time_ns;
}

static void take_probe(void) {
    int cpu = runners_next_cpu();
    uint64_t taken_ns = cpu < 0 ? 0 : probe_ns(cpu);
    if (!taken_ns) return;
    if (!state.probes || taken_ns < state.quickest_ns) state.quickest_ns = taken_ns;
    state.probes++, state.probes_ns += taken_ns;
}

static void write_probes(uint64_t time_ns) {
    if (state.probes) append(LOAD_PROBE, PROBE_VERSION, time_ns, state.probes_ns / state.probes, state.quickest_ns);
    state.probes = 0, state.probes_ns = 0;
}

static uint64_t pause_ns(void) {
    uint64_t share = capture.control->max_bytes / THINNING_SHARE + 1024;
    uint64_t halvings = stream_offset(&stream, stream.count) / (share < MOST_THINNING_BYTES ? share : MOST_THINNING_BYTES);
    uint64_t thinned_ns = (uint64_t)ROUND_NS << (halvings < 20 ? halvings : 20);
    return thinned_ns > state.cost_ns * PAUSE ? thinned_ns : state.cost_ns * PAUSE;
}

static uint64_t go_round(bool is_last) {
    static uint64_t spent_ns;
    bool is_first = !state.read_ns;
    /* The program waits for the first round and the last. */
    if (!state.has_started || (is_last && is_first)) return state.has_started = true, 0;
    if (!is_first && !is_last && ++state.turns < TURNS) return take_probe(), state.pause_ns;
    uint64_t time_ns = take_readings();
    if (!is_last) take_probe();
    write_probes(time_ns);
    if (stream.header) stream_publish(&stream);
    uint64_t before_ns = spent_ns;
    thread_cpu_ns(meter.tid, &spent_ns);
    uint64_t cost_ns = spent_ns - before_ns;
    if (!is_first) state.cost_ns = state.cost_ns ? (state.cost_ns * 3 + cost_ns) / 4 : cost_ns;
    return state.turns = 0, state.pause_ns = pause_ns() / TURNS;
}

/* The thread may have been stopped halfway through anything, so its stream is left alone. */
static void after_fork_in_child(void) { meter.tid = 0; }

__attribute__((constructor)) static void on_load(void) { pthread_atfork(NULL, NULL, after_fork_in_child); }

void machine_load_stop(void) {
    if (!own_thread_stop(&meter)) return;
    stream_trim(&stream);
    stream_abandon(&stream);
}

/* All that descends from `launcher` is the program. `throttling` is a cpu.stat, or empty. Gives 0 or an errno. */
EXPORT int tbitt_watch_machine(int launcher, const char *throttling) {
    machine_load_stop();
    stream = (struct stream){.name = "load", .magic = LOAD_MAGIC, .words = LOAD_WORDS};
    state = (struct state){.root = launcher};
    family.count = 0;
    snprintf(throttling_path, sizeof throttling_path, "%s", throttling);
    return own_thread_start(&meter);
}
