/* A run's threads and their turns on the CPU, as JSON or as the rows of `rewind threads`. The
 * commands and the app both use these. The caller owns the JSON that is returned. */
#pragma once

#include "base/json.h"
#include "trace/turns.h"

/* Its "pid", "tid" and "name", and its spawn path as "thread". */
json_t *thread_to_json(const struct thread_table *table, const struct thread *thread);
/* Sets "started", "exited" and "outcome" in that object. */
void thread_json_set_lifetime(json_t *object, const struct thread_life *life);

json_t *turn_to_json(const struct turns *turns, const struct turn *turn);
/* The thread at `index`, with its lifetime and its totals. */
json_t *thread_totals_json(const struct turns *turns, size_t index);

/* Each appends one line. */
void turn_heading(struct buffer *out);
void turn_row(struct buffer *out, const struct turns *turns, const struct turn *turn);
void thread_totals_heading(struct buffer *out);
void thread_totals_row(struct buffer *out, const struct turns *turns, size_t index);
