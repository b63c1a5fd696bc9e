/* Nested tasks: the hot path. */
#pragma once

#include "labels.h"

void task_begin(struct text *domain, struct text *name);
/* Ends the innermost open task of the domain. */
void task_end(struct text *domain);
/* Whether the task just begun is a recorded primitive, which `task_describe` can then describe. */
bool task_awaits_description(void);
void task_describe(struct text *description);
void task_mark(struct text *domain, struct text *name);
