#include "family.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../proc_text.h"
#include "cpu_times.h"

#define TEXT_BYTES 4096

static bool read_text(int pid, const char *name, char text[TEXT_BYTES]) {
    return read_proc_text("/proc", pid, name, text, TEXT_BYTES);
}

static bool add_field(const char *text, const char *key, uint32_t *kib) {
    const char *line = strstr(text, key);
    if (line) *kib += (uint32_t)strtoul(line + strlen(key), NULL, 10);
    return line;
}

bool read_residence(int pid, struct residence *residence) {
    char text[TEXT_BYTES];
    *residence = (struct residence){0};
    if (!read_text(pid, "status", text) || !add_field(text, "\nVmRSS:", &residence->data)) return false;
    add_field(text, "\nRssFile:", &residence->files);
    add_field(text, "\nRssShmem:", &residence->shared_memory);
    add_field(text, "\nVmSwap:", &residence->swapped);
    add_field(text, "\nVmHWM:", &residence->peak);
    residence->data -= residence->files;
    return true;
}

bool read_shares(int pid, const struct residence *residence, struct shares *shares) {
    char text[TEXT_BYTES];
    uint32_t *data = &shares->proportional_data;
    *shares = (struct shares){.data = residence->shared_memory};
    if (!read_text(pid, "smaps_rollup", text) || !add_field(text, "\nPrivate_Dirty:", &shares->private_data)) return false;
    add_field(text, "\nAnonymous:", &shares->data);
    if (add_field(text, "\nPss_Anon:", data)) return add_field(text, "\nPss_Shmem:", data);
    /* Before Linux 5.3 there is one figure for all. The shared pages of data and of files are taken to divide alike. */
    uint32_t all = 0, proportional = 0, private = shares->private_data;
    add_field(text, "\nRss:", &all);
    add_field(text, "\nPss:", &proportional);
    add_field(text, "\nPrivate_Clean:", &private);
    *data = shares->private_data;
    if (all > private && proportional > private && shares->data > *data)
        *data += (uint32_t)((uint64_t)(shares->data - *data) * (proportional - private) / (all - private));
    return true;
}

static int parent_of(int pid) {
    struct process_times times;
    return read_process_times(pid, &times) ? times.parent : 0;
}

static bool holds(const struct family *family, int pid) {
    for (size_t i = 0; i < family->count; i++)
        if (family->pids[i] == pid) return true;
    return false;
}

static int by_number(const void *first, const void *second) { return *(const int *)first - *(const int *)second; }

static bool is_among(int pid, const int *pids, size_t count) { return bsearch(&pid, pids, count, sizeof pid, by_number); }

/* Not every kernel lists a process's children, so each process that is new in /proc is asked for its parent. */
void family_refresh(struct family *family, int root, void (*tell)(int pid, bool is_new)) {
    int *known = family->known, *listed = family->listed, *parents = family->parents;
    size_t count = 0;
    if (!family->count) family->pids[family->count++] = root, family->known_count = 0;
    DIR *folder = opendir("/proc");
    if (!folder) return;
    for (struct dirent *entry; count < MAX_PROCESSES && (entry = readdir(folder));)
        count += (listed[count] = atoi(entry->d_name)) > 0;
    closedir(folder);
    qsort(listed, count, sizeof *listed, by_number);

    for (size_t i = family->count; --i;) {
        if (is_among(family->pids[i], listed, count)) continue;
        tell(family->pids[i], false);
        family->pids[i] = family->pids[--family->count];
    }
    for (size_t i = 0; i < count; i++)
        parents[i] = is_among(listed[i], known, family->known_count) ? 0 : parent_of(listed[i]);
    /* IDs come round again, so a child may be listed before its parent. */
    for (size_t before = 0; before != family->count;) {
        before = family->count;
        for (size_t i = 0; i < count && family->count < MAX_RELATIVES; i++)
            if (parents[i] && holds(family, parents[i]) && !holds(family, listed[i]))
                tell(family->pids[family->count++] = listed[i], true);
    }
    memcpy(known, listed, count * sizeof *known);
    family->known_count = count;
}
