/* What a goroutine waits for, and which others have to do with that. */
#pragma once

#include "debug/go/goroutines.h"

/* Appends the address of each channel, as uint64_t. */
void waits_list_channels(const struct go_process *go, const struct goroutine *goroutine,
                         struct buffer *out);

/* As a language's `visit_tasks`. Each stack says what its goroutine waits for. */
void waits_visit_goroutines(const struct view *view, const struct stack *thread,
                            task_visitor *visit, void *context);
