/* The processes that descend from one, and what /proc says of their memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In KiB. Pages of files can be dropped and read again, so they are kept apart from the rest, the data. */
struct residence {
    uint32_t data, files, swapped, peak;
    uint32_t shared_memory; /* A part of the data. */
};

struct shares {
    uint32_t data;              /* At the same moment as the others. */
    uint32_t proportional_data; /* Each page divided by the number of processes that map it. */
    uint32_t private_data;
};

/* Both are false once the process has given up its memory. */
bool read_residence(int pid, struct residence *residence);
/* It walks all of the process's pages, which takes milliseconds for each GB. */
bool read_shares(int pid, const struct residence *residence, struct shares *shares);

#define MAX_RELATIVES 1024
#define MAX_PROCESSES 32768

struct family {
    size_t count;
    int pids[MAX_RELATIVES]; /* The root comes first. */
    size_t known_count;
    int known[MAX_PROCESSES], listed[MAX_PROCESSES], parents[MAX_PROCESSES];
};

/* Tells of each descendant that is new, after its parent, or gone. */
void family_refresh(struct family *family, int root, void (*tell)(int pid, bool is_new));
