/* Nested tasks: the hot path. */
#pragma once

#include "thread.h"

/* These two take `thread_current()`. */
void task_begin(struct thread *thread, struct text *domain, struct text *name);
/* Ends the innermost open task of the domain. */
void task_end(struct thread *thread, struct text *domain);
/* Whether the task just begun is a recorded primitive, which alone `task_describe` describes. */
bool task_awaits_description(void);
void task_describe(struct text *description);
/* For a step whose phase was a guess: renames it, while it is open, and the wait just before it. */
void task_relabel_step(struct text *domain, struct text *name, struct text *wait_name);
/* Copies the innermost open step to found[0], and the wait just before it to found[1]. One that is missing is SKIPPED. */
void task_locate_step(struct open_task *found);
/* Renames what that found, though it may have ended since. */
void task_revise_step(struct open_task *found, struct text *domain, struct text *name, struct text *wait_name);
/* Takes the domain's innermost open task out of the recording. It must still be ended. */
void task_retract(struct text *domain);
void task_mark(struct text *domain, struct text *name);
