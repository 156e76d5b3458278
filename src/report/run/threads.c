#include "report/run/threads.h"

#include "trace/outcome.h"

#include <inttypes.h>

json_t *thread_to_json(const struct thread_table *table, const struct thread *thread) {
    AUTO_BUFFER struct buffer path = {0};
    thread_table_path(table, thread, &path);
    return json_pack("{s:I, s:I, s:s, s:o}", "pid", (json_int_t)thread->pid, "tid",
                     (json_int_t)thread->tid, "thread", (const char *)path.data, "name",
                     json_of_text(thread->name));
}

/* NULL if it has not exited. */
static const char *outcome_of(const struct thread_life *life, char text[OUTCOME_TEXT_SIZE]) {
    return life->last_step == TURNS_NEVER
               ? NULL
               : outcome_format(outcome_of_wait_status(life->wait_status), text);
}

void thread_json_set_lifetime(json_t *object, const struct thread_life *life) {
    char text[OUTCOME_TEXT_SIZE];
    const char *outcome = outcome_of(life, text);
    json_object_set_new(object, "started", json_of_number(life->first_step));
    json_object_set_new(object, "exited", outcome ? json_of_number(life->last_step) : json_null());
    json_object_set_new(object, "outcome", json_of_text(outcome));
}

json_t *turn_to_json(const struct turns *turns, const struct turn *turn) {
    json_t *object = thread_to_json(&turns->table, turn->thread);
    json_object_set_new(object, "from", json_of_number(turn->from_step));
    json_object_set_new(object, "to", json_of_number(turn->to_step));
    json_object_set_new(object, "instructions", json_of_number(turn->instructions));
    json_object_set_new(object, "end", json_string(turn_end_name(turn->end)));
    return object;
}

json_t *thread_totals_json(const struct turns *turns, size_t index) {
    const struct thread_life *life = &turns->lives[index];
    json_t *object = thread_to_json(&turns->table, &turns->table.threads[index]);
    thread_json_set_lifetime(object, life);
    json_object_set_new(object, "turns", json_of_number(life->turns));
    json_object_set_new(object, "instructions", json_of_number(life->instructions));
    return object;
}

static void end_row(struct buffer *out, const struct turns *turns, const struct thread *thread) {
    buffer_format(out, " %5u/%-5u ", thread->pid, thread->tid);
    thread_table_describe(&turns->table, thread, out);
    buffer_format(out, "\n");
}

void turn_heading(struct buffer *out) {
    buffer_format(out, "%8s %8s %13s %-10s %11s %s\n", "FROM", "TO", "INSTRUCTIONS", "THEN",
                  "PID/TID  ", "THREAD");
}

void turn_row(struct buffer *out, const struct turns *turns, const struct turn *turn) {
    buffer_format(out, "%8" PRIu64 " %8" PRIu64 " %13" PRIu64 " %-10s", turn->from_step,
                  turn->to_step, turn->instructions, turn_end_name(turn->end));
    end_row(out, turns, turn->thread);
}

void thread_totals_heading(struct buffer *out) {
    buffer_format(out, "%8s %8s %13s %6s %-16s %11s %s\n", "STARTED", "EXITED", "INSTRUCTIONS",
                  "TURNS", "OUTCOME", "PID/TID  ", "THREAD");
}

void thread_totals_row(struct buffer *out, const struct turns *turns, size_t index) {
    const struct thread_life *life = &turns->lives[index];
    char text[OUTCOME_TEXT_SIZE];
    const char *outcome = outcome_of(life, text);
    AUTO_FREE char *last = outcome ? memory_format("%" PRIu64, life->last_step) : NULL;
    buffer_format(out, "%8" PRIu64 " %8s %13" PRIu64 " %6" PRIu64 " %-16s", life->first_step,
                  last ?: "-", life->instructions, life->turns, outcome ?: "-");
    end_row(out, turns, &turns->table.threads[index]);
}
