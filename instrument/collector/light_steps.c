#include "light_steps.h"

#include <math.h>

#include "clocks.h"
#include "own_thread.h"
#include "side.h"
#include "tasks.h"

/* When sparing, the kernel's clocks are read about once in so many times as long as it takes. */
#define CLOCKS_PAUSE 1000
#define SETTLING_STEPS 64

enum { NOTHING, WAIT, STEP };

/* `LightRun` in tb_itt/_backends/library.py. Python allows a run, and may take over what is open at any time. */
static struct run {
    uint64_t steps_left, open;
    double most_ns, slow_ns, most_slow_steps;
    uint64_t begun, ended, time_ns, slow_steps;
    double clocks[READINGS]; /* At the start of what is open. */
} run;

static struct {
    struct thread *thread;
    struct text *wait_domain, *wait_name, *step_domain, *step_name;
    struct label *inputs;
    bool has_clocks;
    uint64_t start_ns, reading_ns, lot;
    double usual_ns;
    int steps; /* That `usual_ns` is the mean of. */
} light;

/* NULL if the edge is refused. */
static struct thread *thread_after(uint64_t open) {
    struct thread *thread = thread_current();
    return run.steps_left && run.open == open && thread == light.thread ? thread : NULL;
}

/* By lot, since they stand for the others. A pause would always end in the step after a long one. */
static bool draws_clocks(void) {
    light.lot = light.lot * 6364136223846793005u + 1442695040888963407u;
    return !is_sparing || (double)(light.lot >> 32) * 0x1p-32 * (double)(2 * light.reading_ns * CLOCKS_PAUSE) <= light.usual_ns;
}

static void start(struct thread *thread) {
    light.start_ns = thread_time_ns(thread);
    light.has_clocks = draws_clocks();
    if (light.has_clocks) clocks_read(run.clocks);
    else for (int i = 0; i < READINGS; i++) run.clocks[i] = NAN;
}

bool light_begin_wait(void) {
    struct thread *thread = thread_after(NOTHING);
    if (!thread) return false;
    start(thread);
    task_begin(thread, light.wait_domain, light.wait_name);
    run.open = WAIT;
    return true;
}

bool light_begin_step(bool ends_wait, long long line) {
    struct thread *thread = thread_after(ends_wait ? WAIT : NOTHING);
    if (!thread) return false;
    ends_wait ? task_end(thread, light.wait_domain) : start(thread);
    task_begin(thread, light.step_domain, light.step_name);
    light_note_inputs(line);
    run.open = STEP, run.begun++;
    return true;
}

void light_note_inputs(long long line) {
    if (line >= 0) side_value(light.inputs, (double)line);
}

static void keep_clocks(uint64_t end_ns) {
    clocks_stop(run.clocks, NULL);
    clocks_keep(run.clocks, false);
    /* A reading may lose its core halfway, so the estimate can at most double. */
    uint64_t taken_ns = thread_time_ns(light.thread) - end_ns, most_ns = 2 * light.reading_ns + 1000;
    light.reading_ns = taken_ns < most_ns ? taken_ns : most_ns;
}

bool light_end_step(void) {
    struct thread *thread = thread_after(STEP);
    if (!thread) return false;
    uint64_t end_ns = thread_time_ns(thread), time_ns = end_ns - light.start_ns;
    if (light.has_clocks) keep_clocks(end_ns);
    task_end(thread, light.step_domain);
    light.steps += light.steps < SETTLING_STEPS;
    light.usual_ns += ((double)time_ns - light.usual_ns) / light.steps;
    run.open = NOTHING, run.ended++, run.time_ns += time_ns;
    run.slow_steps = (double)time_ns > run.slow_ns ? run.slow_steps + 1 : 0;
    bool is_over = (double)run.time_ns > run.most_ns || (double)run.slow_steps >= run.most_slow_steps;
    run.steps_left = is_over ? 0 : run.steps_left - 1;
    return true;
}

/* Names this thread's steps that follow, and gives their run, which allows none yet. */
EXPORT struct run *tbitt_prepare_light_steps(struct text *wait_name, struct text *step_name) {
    light.thread = thread_current();
    light.wait_domain = text_of("tb_itt.wait"), light.wait_name = wait_name;
    light.step_domain = text_of("tb_itt.step"), light.step_name = step_name;
    light.inputs = label_of(READING, text_of(""), text_of("inputs"), NULL);
    run = (struct run){0};
    return &run;
}
