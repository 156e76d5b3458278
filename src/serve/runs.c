/* The runs in the home, and their bookmarks. */
#include "report/run/summary.h"
#include "run/bookmarks.h"
#include "run/needs.h"
#include "serve/question.h"
#include "store/names.h"

#include <stdlib.h>

/* The same for all the trials of one search. */
static json_t *family_of(const struct run_spec *spec) {
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_u64(&hasher, spec->epoch);
    hasher_add_string(&hasher, spec->directory);
    hasher_add(&hasher, &spec->root, spec->host ? 0 : sizeof spec->root);
    for (size_t i = 0; i < spec->arguments.count; i++)
        hasher_add_string(&hasher, spec->arguments.items[i]);
    struct digest digest = hasher_finish(&hasher);
    char text[DIGEST_HEX_SIZE];
    return json_string(names_shorten(&digest, text));
}

/* The commands' summary, with what the app needs to arrange runs in a tree. */
static json_t *run_json(const struct run_record *record) {
    json_t *object = summary_json(record);
    json_object_del(object, "run");
    json_object_update_new(object, json_pack("{s:o, s:o, s:o, s:o}", "id", summary_json_id(record),
                                             "holds", json_of_number(record->applied.count),
                                             "family", family_of(&record->spec), "recorded",
                                             json_of_number(record->recorded_ns / NS_PER_MS)));
    return object;
}

/* One damaged record must not hide the others. */
bool runs_list(json_t **out, const struct question *question, struct error *err) {
    AUTO_FREE struct digest *ids = NULL;
    size_t count = 0;
    if (!store_list(question->store, STORE_RUNS, &ids, &count, err))
        return false;
    *out = json_array();
    for (size_t i = 0; i < count; i++) {
        AUTO_RECORD struct run_record record = {0};
        if (record_load(&record, question->store, &ids[i], err))
            json_array_append_new(*out, run_json(&record));
    }
    return true;
}

bool runs_describe(json_t **out, const struct question *question, struct error *err) {
    const struct run_record *record = &question->run->record;
    AUTO_BOOKMARKS struct bookmarks bookmarks = {0};
    if (!bookmarks_load(&bookmarks, question->store, &record->id, err))
        return false;
    json_t *list = json_array();
    for (size_t i = 0; i < bookmarks.count; i++)
        json_array_append_new(list,
                              json_pack("{s:o, s:o, s:o}", "step",
                                        json_of_number(bookmarks.items[i].position.step), "after",
                                        json_of_number(bookmarks.items[i].position.instructions),
                                        "note", json_of_text(bookmarks.items[i].note)));
    *out = run_json(record);
    json_object_set_new(*out, "bookmarks", list);
    json_object_set_new(*out, "replayable",
                        json_boolean(needs_are_expected(question->store, record)));
    return true;
}

bool runs_bookmark(json_t **out, const struct question *question, struct error *err) {
    struct position position = {question_number(question, "step"),
                                question_number(question, "after")};
    return bookmarks_set(question->store, &question->run->record.id, position,
                         json_string_value(json_object_get(question->request, "note")), err) &&
           runs_describe(out, question, err);
}
