/* A thread that finds the process's threads, and empties their perf rings into the capture. */
#pragma once

#include "perf_ring.h"

int sampler_start(const struct perf_settings *settings); /* 0 or an errno. */
void sampler_stop(void);
/* Starts on new threads now, and not at the next round. */
void sampler_look_for_threads(void);

void sampler_before_fork(void);
void sampler_after_fork(bool in_child);
