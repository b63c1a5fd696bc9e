/* The threads of this process, as /proc lists them. */
#pragma once

#include <dirent.h>
#include <stdlib.h>

static inline void roster_visit(void (*visit)(int tid)) {
    DIR *folder = opendir("/proc/self/task");
    if (!folder) return;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.') visit(atoi(entry->d_name));
    closedir(folder);
}
