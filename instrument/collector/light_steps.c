#include "light_steps.h"

#include <math.h>

#include "clocks.h"
#include "own_thread.h"
#include "side.h"
#include "tasks.h"

/* When sparing, the kernel's clocks are read about once in so many times as long as it takes. */
#define CLOCKS_PAUSE 1000
#define SETTLING_STEPS 64

static struct {
    struct text *wait_domain, *wait_name, *step_domain, *step_name;
    struct label *inputs;
    bool is_waiting, has_clocks;
    uint64_t start_ns, reading_ns, lot;
    double usual_ns;
    int steps; /* That `usual_ns` is the mean of. */
    double clocks[READINGS];
} light;

/* By lot, since they stand for the others. A pause would always end in the step after a long one. */
static bool draws_clocks(void) {
    light.lot = light.lot * 6364136223846793005u + 1442695040888963407u;
    return !is_sparing || (double)(light.lot >> 32) * 0x1p-32 * (double)(2 * light.reading_ns * CLOCKS_PAUSE) <= light.usual_ns;
}

static void start(void) {
    light.start_ns = now_ns();
    light.has_clocks = draws_clocks();
    if (light.has_clocks) clocks_read(light.clocks);
    else for (int i = 0; i < READINGS; i++) light.clocks[i] = NAN;
}

void light_begin_wait(void) {
    start();
    light.is_waiting = true;
    task_begin(thread_current(), light.wait_domain, light.wait_name);
}

void light_begin_step(void) {
    light.is_waiting ? task_end(thread_current(), light.wait_domain) : start();
    light.is_waiting = false;
    task_begin(thread_current(), light.step_domain, light.step_name);
}

void light_note_inputs(long long line) {
    if (line >= 0) side_value(light.inputs, (double)line);
}

uint64_t light_end_step(void) {
    uint64_t end_ns = now_ns();
    if (light.has_clocks) {
        clocks_stop(light.clocks, NULL);
        clocks_keep(light.clocks, false);
        /* A reading may lose its core halfway, so the estimate can at most double. */
        uint64_t taken_ns = now_ns() - end_ns, most_ns = 2 * light.reading_ns + 1000;
        light.reading_ns = taken_ns < most_ns ? taken_ns : most_ns;
    }
    light.steps += light.steps < SETTLING_STEPS;
    light.usual_ns += ((double)(end_ns - light.start_ns) - light.usual_ns) / light.steps;
    task_end(thread_current(), light.step_domain);
    return end_ns - light.start_ns;
}

/* Names the steps that follow. Gives the clocks at the start of the open one, which may be ended in the usual way. */
EXPORT double *tbitt_prepare_light_steps(struct text *wait_name, struct text *step_name) {
    light.wait_domain = text_of("tb_itt.wait"), light.wait_name = wait_name;
    light.step_domain = text_of("tb_itt.step"), light.step_name = step_name;
    light.inputs = label_of(READING, text_of(""), text_of("inputs"), NULL);
    light.is_waiting = false;
    return light.clocks;
}
