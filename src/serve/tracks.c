/* Gives the app a track for each thread: its turns on the CPU, merged where they are closer than a
 * screen can show. */
#include "report/run/threads.h"
#include "serve/question.h"

enum { RESOLUTION = 1000, MOST_TRACKS = 200 };

struct tracks {
    uint64_t grain; /* in steps */
    struct u64_map numbers;
    json_t *list;
};

/* A turn is only [first step, last step, how it ended], since an answer may have 200,000. */
static void add_turn(void *context, const struct turns *turns, const struct turn *turn) {
    struct tracks *self = context;
    uint64_t *number = u64_map_at(&self->numbers, turn->thread->key);
    if (!*number && json_array_size(self->list) < MOST_TRACKS) {
        json_t *added = thread_to_json(&turns->table, turn->thread);
        json_object_set_new(added, "turns", json_array());
        json_array_append_new(self->list, added);
        *number = json_array_size(self->list);
    }
    if (!*number)
        return;
    json_t *track = json_array_get(self->list, *number - 1);
    json_t *list = json_object_get(track, "turns");
    json_t *last = json_array_get(list, json_array_size(list) - 1);
    json_object_set_new(track, "name", json_of_text(turn->thread->name));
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

bool tracks_read(json_t **out, const struct question *question, struct error *err) {
    const struct run_ending *ending = &question->run->record.ending;
    struct trace_query query = {question_number(question, "from"), question_number(question, "to"),
                                TRACE_ALL_KINDS};
    struct tracks tracks = {(query.to_step - query.from_step) / RESOLUTION, .list = json_array()};
    AUTO_TURNS struct turns turns = {0};
    *out = tracks.list;
    bool ok =
        turns_read(&turns, question->run->trace, query,
                   &(struct event){.step = ending->steps, .instructions = ending->instructions},
                   add_turn, &tracks, err);
    u64_map_free(&tracks.numbers);
    return ok;
}
