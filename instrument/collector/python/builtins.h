/* Functions that Python calls as builtins. After a step's work has emptied the caches, a call through ctypes costs
 * several times as much. All are called with the GIL, and give an int. */
#pragma once

#include <stdint.h>

typedef struct object object;

/* Of CPython's stable ABI. Programs without Python load this library too, so it cannot link to them. */
struct python_api {
    object *(*from_integer)(long long);
    long long (*to_integer)(object *);
    object *(*dictionary_item)(object *, object *);
    char *(*thread_state)(void);
};

extern struct python_api python_api;
