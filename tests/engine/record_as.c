/* Records the last run's inputs again with another CPU model, as an earlier release would have.
 *
 * Usage: record_as MODEL */
#include "run/recording.h"
#include "store/names.h"

#include <stdio.h>
#include <stdlib.h>

static bool record_as(const char *model, struct error *err) {
    AUTO_STORE struct store *store = NULL;
    AUTO_RECORD struct run_record last = {0};
    struct digest id;
    if (!store_open(&store, getenv("REWIND_HOME"), STORE_WRITE, err) ||
        !names_resolve(store, "last", &id, err) || !record_load(&last, store, &id, err))
        return false;
    if (!cpu_model_find(&last.spec.cpu_model, model))
        return error_set(err, "there is no model %s", model);
    struct stop stop = STOP_INIT;
    struct run_context context = {.store = store, .stop = &stop, .root_name = last.root_name};
    AUTO_RUNNER struct runner *runner = NULL;
    AUTO_RECORDING struct recording recording = {0};
    return runner_create(&runner, &context, &last.spec, err) &&
           recording_make(&recording, runner, &(struct run_request){.spec = &last.spec}, err) &&
           recording_keep(&recording, store, false, err) &&
           names_set_last(store, &recording.record.id, err);
}

int main(int count, char **arguments) {
    struct error err = {0};
    if (count == 2 && record_as(arguments[1], &err))
        return 0;
    fprintf(stderr, "record_as: %s\n", err.message);
    return 1;
}
