#include "builtins.h"

#include "../light_steps.h"
#include "../tasks.h"
#include "glance.h"

/* The ABI fixes the signatures. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct python_api python_api;
static struct text *module_domain;

static object *nothing(void) { return python_api.from_integer(0); }

static object *begin_module(object *self, object *name) {
    task_begin(thread_current(), module_domain, (struct text *)python_api.to_integer(name));
    return nothing();
}

static object *end_module(object *self, object *none) {
    task_end(thread_current(), module_domain);
    return nothing();
}

static object *begin_wait(object *self, object *none) { return python_api.from_integer(light_begin_wait()); }

static object *begin_step(object *self, object *inputs) {
    return python_api.from_integer(light_begin_step(false, python_api.to_integer(inputs)));
}

static object *begin_awaited_step(object *self, object *inputs) {
    return python_api.from_integer(light_begin_step(true, python_api.to_integer(inputs)));
}

static object *note_inputs(object *self, object *inputs) {
    light_note_inputs(python_api.to_integer(inputs));
    return nothing();
}

static object *end_step(object *self, object *none) { return python_api.from_integer(light_end_step()); }

static object *end_step_and_wait(object *self, object *none) {
    return python_api.from_integer(light_end_step() && light_begin_wait());
}

static object *glance(object *self, object *none) { return python_api.from_integer((long long)glance_at_stack()); }

enum { NO_ARGUMENT = 4, ONE_ARGUMENT = 8 };

/* Each is a PyMethodDef. They are in the order of `Builtins` in tb_itt/_backends/builtins.py. */
static const struct method {
    const char *name;
    object *(*function)(object *, object *);
    int flags;
    const char *text;
} methods[] = {
    {"begin_module", begin_module, ONE_ARGUMENT, NULL},
    {"end_module", end_module, NO_ARGUMENT, NULL},
    {"begin_wait", begin_wait, NO_ARGUMENT, NULL},
    {"begin_step", begin_step, ONE_ARGUMENT, NULL},
    {"begin_awaited_step", begin_awaited_step, ONE_ARGUMENT, NULL},
    {"note_inputs", note_inputs, ONE_ARGUMENT, NULL},
    {"end_step", end_step, NO_ARGUMENT, NULL},
    {"end_step_and_wait", end_step_and_wait, NO_ARGUMENT, NULL},
    {"glance", glance, NO_ARGUMENT, NULL},
};

EXPORT const struct method *tbitt_builtin(const struct python_api *api, size_t index) {
    python_api = *api;
    module_domain = text_of("tb_itt.module");
    return &methods[index];
}
