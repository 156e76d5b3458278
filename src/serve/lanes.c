/* When each thread had the CPU, no finer than a screen can show. */
#include "serve/question.h"
#include "trace/turns.h"

enum { RESOLUTION = 1000, MOST_LANES = 200 };

struct lanes {
    uint64_t grain; /* in steps */
    struct u64_map numbers;
    json_t *list;
};

/* A turn is [first step, last step, how it ended]. */
static void add_turn(void *context, const struct turns *turns, const struct turn *turn) {
    struct lanes *self = context;
    uint64_t *number = u64_map_at(&self->numbers, turn->thread->key);
    if (!*number && json_array_size(self->list) < MOST_LANES) {
        AUTO_BUFFER struct buffer path = {0};
        thread_table_path(&turns->table, turn->thread, &path);
        json_array_append_new(self->list, json_pack("{s:s, s:I, s:[]}", "path", path.data, "tid",
                                                    (json_int_t)turn->thread->tid, "turns"));
        *number = json_array_size(self->list);
    }
    if (!*number)
        return;
    json_t *lane = json_array_get(self->list, *number - 1);
    json_t *list = json_object_get(lane, "turns");
    json_t *last = json_array_get(list, json_array_size(list) - 1);
    json_object_set_new(lane, "name", json_of_text(turn->thread->name));
    if (last &&
        turn->from_step - (uint64_t)json_integer_value(json_array_get(last, 1)) < self->grain) {
        json_array_set_new(last, 1, json_of_number(turn->to_step));
        json_array_set_new(last, 2, json_string(turn_end_name(turn->end)));
    } else {
        json_array_append_new(list,
                              json_pack("[o, o, s]", json_of_number(turn->from_step),
                                        json_of_number(turn->to_step), turn_end_name(turn->end)));
    }
}

bool lanes_read(json_t **out, const struct question *question, struct error *err) {
    const struct run_ending *ending = &question->run->record.ending;
    struct trace_query query = {question_number(question, "from"), question_number(question, "to"),
                                TRACE_ALL_KINDS};
    struct lanes lanes = {(query.to_step - query.from_step) / RESOLUTION, .list = json_array()};
    AUTO_TURNS struct turns turns = {0};
    *out = lanes.list;
    bool ok =
        turns_read(&turns, question->run->trace, query,
                   &(struct event){.step = ending->steps, .instructions = ending->instructions},
                   add_turn, &lanes, err);
    u64_map_free(&lanes.numbers);
    return ok;
}
