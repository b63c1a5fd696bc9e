/* The layouts that the ITT loader, linked into each instrumented library, shares with a collector.
 * Only the leading fields that we touch are declared. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

/* A loader makes its own handles until it has loaded us. They have these layouts too, with `ours` NULL. */
struct itt_domain {
    volatile int enabled;
    const char *name;
    void *wide_name;
    int spare;
    struct text *_Atomic ours;
    void *next;
};

struct itt_string {
    const char *text;
    void *wide_text;
    int spare;
    struct text *_Atomic ours;
    void *next;
};

enum itt_type { ITT_U64 = 1, ITT_S64, ITT_U32, ITT_S32, ITT_U16, ITT_S16, ITT_FLOAT, ITT_DOUBLE };

struct itt_counter {
    const char *name;
    void *wide_name;
    const char *domain;
    void *wide_domain;
    int type;
};

struct itt_id {
    uint64_t part[3];
};

/* One API function. A NULL name ends the table. */
struct itt_slot {
    const char *name;
    void **function;
    void *initialiser;
    void *null_function;
    int group;
};

struct itt_loader {
    unsigned char magic[8];
    unsigned long version[3];
    long state[3];
    pthread_mutex_t mutex;
    void *library;
    void *error_handler;
    const char **search_path;
    struct itt_slot *slots;
};
