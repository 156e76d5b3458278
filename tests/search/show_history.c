/* show_history RUN [all]: prints the suspects that the search would find in a stored run, and with
 * `all` the points, accesses and holds that they come from. It is for whoever writes a tracker. */
#include "search/source/recorder.h"
#include "search/source/scout.h"
#include "search/source/suspects.h"
#include "store/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_place(const struct history *history, uint64_t site) {
    size_t count = 0;
    const struct named_place *names = history_names(history, &count);
    printf(" at 0x%" PRIx64, site_address(site));
    for (size_t i = 0; i < count; i++)
        if (names[i].site == site)
            printf(" %s:%u", names[i].name.function ?: "?", names[i].name.line);
    printf("\n");
}

static void print_access(const struct history *history, const struct history_access *access) {
    const char *verb = access->use == MEMORY_LOCKS     ? "locks"
                       : access->use == MEMORY_UNLOCKS ? "unlocks"
                       : access->writes                ? "writes"
                                                       : "reads";
    printf("  actor %u %s %u, rank %u,", access->actor, verb, access->location, access->rank);
    print_place(history, access->site);
}

static void print_history(const struct history *history) {
    size_t point_count = 0;
    size_t access_count = 0;
    const struct history_point *points = history_points(history, &point_count);
    const struct history_access *accesses = history_accesses(history, &access_count);
    for (size_t i = 0, next = 0; i <= point_count; i++) {
        for (; next < access_count &&
               (i == point_count ||
                (accesses[next].point <= i && accesses[next].slice <= points[i].slice));
             next++)
            print_access(history, &accesses[next]);
        if (i == point_count)
            break;
        struct decision hold = history_hold_at(history, &points[i]);
        printf("point %s %" PRIu64 "+%" PRIu64 ", step %" PRIu64 ", rank %u,", hold.thread,
               hold.count, hold.instructions, history_slices(history, NULL)[points[i].slice].step,
               points[i].rank);
        print_place(history, points[i].site);
    }
}

static void print_suspects(const struct history *history) {
    CLEANUP(source_suspects_free) struct source_suspects suspects = {0};
    source_suspects_find(&suspects, history, NULL);
    const struct source_suspect *list = (const struct source_suspect *)suspects.list.data;
    for (size_t i = 0; i < BUFFER_COUNT(&suspects.list, *list); i++) {
        const struct decision *hold = &list[i].hold;
        printf("%s %.2f: %s %" PRIu64 "+%" PRIu64 ", %" PRIu64 " ns,",
               list[i].is_race ? "race" : "suspect", list[i].weight, hold->thread, hold->count,
               hold->instructions, hold->handover.wait_ns + hold->min_ns);
        print_place(history, list[i].site);
    }
}

static bool execute(struct runner *runner, struct run_request request, struct error *err) {
    bool ok = runner_execute(runner, &request, &(struct machine_result){0}, err);
    machine_stop_following(runner_machine(runner));
    return ok;
}

static bool show(const struct run_context *context, const struct run_spec *spec, bool all,
                 struct error *err) {
    AUTO_RUNNER struct runner *runner = NULL;
    if (!runner_create(&runner, context, spec, err))
        return false;
    CLEANUP(symbols_pool_free) struct symbols_pool symbols = {0};
    CLEANUP(scouting_free) struct scouting scouting = {0};
    AUTO_HISTORY struct history history = {0};
    struct follower_config config = {runner, spec, &symbols};
    AUTO_SCOUT struct scout *scout = scout_create(&scouting, &config, 0, NULL);
    if (!execute(runner, (struct run_request){spec, .observers = {scout_observer(scout)}}, err))
        return false;
    scout_finish(scout);
    if (!scouting.found)
        return error_set(err, "no tracked process has a second thread in the program's code");
    AUTO_RECORDER struct recorder *recorder = recorder_create(&history, &config, RECORD_FOR_NAMES);
    struct run_request request = {spec, .from = &scouting.start,
                                  .observers = {recorder_observer(recorder)}};
    if (!execute(runner, request, err))
        return false;
    recorder_finish(recorder);
    printf("from step %" PRIu64 ", %" PRIu64 " accesses\n", scouting.start.at.step, history.work);
    if (all)
        print_history(&history);
    print_suspects(&history);
    return true;
}

int main(int count, char **words) {
    AUTO_STORE struct store *store = NULL;
    AUTO_RECORD struct run_record record = {0};
    struct stop stop = STOP_INIT;
    struct digest id;
    struct error err = {.message = "usage: show_history RUN [all]"};
    if (count > 1 && store_open(&store, getenv("REWIND_HOME"), STORE_WRITE, &err) &&
        names_resolve(store, words[1], &id, &err) && record_load(&record, store, &id, &err) &&
        show(&(struct run_context){.store = store, .stop = &stop}, &record.spec, count > 2, &err))
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
