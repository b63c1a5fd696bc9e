/* Nested tasks: the hot path. */
#pragma once

#include "labels.h"

void task_begin(struct text *domain, struct text *name);
/* Ends the innermost open task of the domain. */
void task_end(struct text *domain);
/* Whether the task just begun is a recorded primitive, which alone `task_describe` describes. */
bool task_awaits_description(void);
void task_describe(struct text *description);
/* For a step whose phase was a guess: renames it, while it is open, and the wait just before it. */
void task_relabel_step(struct text *domain, struct text *name, struct text *wait_name);
void task_mark(struct text *domain, struct text *name);
