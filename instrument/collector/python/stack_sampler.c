#include "stack_sampler.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../own_thread.h"
#include "../roster.h"
#include "rounds.h"

/* Rounds that cost more than this, over many threads or deep stacks, come less often. At 50 Hz it is 0.9% of a core. */
#define USUAL_ROUND_NS 180000
#define AFFORDABLE_ROUND_NS (is_sparing ? sampling->period_ns / 1000 : USUAL_ROUND_NS)
/* What cheap rounds can save up for dear ones, such as those that meet new code. */
#define MOST_SAVED_NS ((is_sparing ? 100 : 500) * AFFORDABLE_ROUND_NS)
#define DORMANT_NS 3600000000000
#define PTHREAD_BYTES 1024

static struct sampling {
    pthread_t starter;
    int starter_tid;
    unsigned seed;
    uint64_t period_ns, allowed_cpu_ns;
    struct rounds rounds;
} *sampling;

static uint64_t go_round(bool is_last);
static struct own_thread sampler = {.name = "tb-itt stacks", .round = go_round};

/* Python knows a thread by its pthread_t, and the kernel by its ID. Asking the C library for that would crash if the
 * thread had gone, so two threads whose IDs are known show where it keeps them. 0 if they do not. */
static size_t find_tid_offset(void) {
    size_t found = 0;
    peek_begin();
    for (size_t offset = sizeof(int); !found && offset < PTHREAD_BYTES; offset += sizeof(int)) {
        int own, starters;
        if (peek((uint64_t)pthread_self() + offset, sizeof own, &own) && own == sampler.tid &&
            peek((uint64_t)sampling->starter + offset, sizeof starters, &starters) && starters == sampling->starter_tid)
            found = offset;
    }
    peek_end();
    return found;
}

/* On busy cores, a sampler that must wait its turn runs when the program blocks, and so sees too much blocking. From
 * Linux 6.12 on, a thread that asks for short slices gets a core sooner. */
static void ask_for_short_slices(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) || attributes.policy != SCHED_OTHER) return;
    attributes.runtime_ns = 2 * USUAL_ROUND_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static uint64_t pause_ns(void) {
    uint64_t cpu_ns = 0, periods = 1ul << stack_file_halvings(), *allowed_ns = &sampling->allowed_cpu_ns;
    thread_cpu_ns(sampler.tid, &cpu_ns);
    if (cpu_ns > *allowed_ns + periods * AFFORDABLE_ROUND_NS) periods = (cpu_ns - *allowed_ns) / AFFORDABLE_ROUND_NS;
    *allowed_ns += periods * AFFORDABLE_ROUND_NS;
    if (*allowed_ns > cpu_ns + MOST_SAVED_NS) *allowed_ns = cpu_ns + MOST_SAVED_NS;
    /* A quarter more or less, so that it cannot lock onto the period of a step. */
    double jitter = 0.75 + 0.5 * rand_r(&sampling->seed) / RAND_MAX;
    return (uint64_t)((double)(periods * sampling->period_ns) * jitter);
}

static uint64_t go_round(bool is_last) {
    struct rounds *rounds = &sampling->rounds;
    bool is_first = !rounds->time_ns;
    if (is_first) {
        rounds->tid_offset = find_tid_offset();
        ask_for_short_slices();
    }
    /* A worker may outlive its capture. */
    bool is_on = rounds->tid_offset && capture_is_open() && !capture.stopped;
    if (is_on) round_take(rounds, !is_first && !capture.paused);
    if (is_last) rounds_finish(rounds);
    return is_on ? pause_ns() : DORMANT_NS;
}

/* A child has no such thread. That may have been halfway through anything, so what it had is left alone. */
static void forget_in_child(void) {
    sampler.tid = 0;
    sampling = NULL;
}

__attribute__((constructor)) static void on_load(void) { pthread_atfork(NULL, NULL, forget_in_child); }

int stack_sampler_start(const struct interpreter *python, uint64_t period_ns) {
    stack_sampler_stop();
    int error = peek_choose_way();
    if (error || !(sampling = calloc(1, sizeof *sampling))) return error ? error : ENOMEM;
    sampling->starter = pthread_self();
    sampling->starter_tid = (int)syscall(SYS_gettid);
    sampling->seed = (unsigned)now_ns();
    sampling->period_ns = period_ns;
    sampling->allowed_cpu_ns = MOST_SAVED_NS;
    sampling->rounds.python = *python;
    stack_file_open(&sampling->rounds.file);
    error = own_thread_start(&sampler);
    if (!error && !sampling->rounds.tid_offset) error = ENOTSUP;
    if (error) stack_sampler_stop();
    return error;
}

void stack_sampler_stop(void) {
    own_thread_stop(&sampler);
    free(sampling);
    sampling = NULL;
}
