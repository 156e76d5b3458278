#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/arguments.h"
#include "cli/print.h"
#include "cli/session.h"
#include "report/run/summary.h"
#include "store/names.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int compare_newest_first(const void *left, const void *right) {
    const struct run_record *a = left;
    const struct run_record *b = right;
    if (a->recorded_ns != b->recorded_ns)
        return a->recorded_ns < b->recorded_ns ? 1 : -1;
    return memcmp(&a->id, &b->id, sizeof a->id);
}

static void print_line(const struct run_record *record) {
    char id[DIGEST_HEX_SIZE];
    char outcome[OUTCOME_TEXT_SIZE];
    char date[UNITS_TEXT_SIZE];
    printf("%s  %s  %-16s %8" PRIu64 " steps  ", names_shorten(&record->id, id),
           units_format_date(record->recorded_ns / NS_PER_SECOND, date),
           outcome_format(record->ending.outcome, outcome), record->ending.steps);
    print_words(stdout, &record->spec.arguments);
    if (record->applied.count)
        printf("  (%zu hold%s)", record->applied.count, plural(record->applied.count));
    AUTO_FREE char *origin = summary_origin(record);
    if (origin)
        printf("  %s", origin);
    putchar('\n');
}

static bool ls_main(struct session *session, const struct arguments *arguments, int *status UNUSED,
                    struct error *err) {
    AUTO_FREE struct digest *ids = NULL;
    size_t id_count = 0;
    if (!session_open_store(session, STORE_READ, err) ||
        !store_list(session->store, STORE_RUNS, &ids, &id_count, err))
        return false;

    /* One damaged record must not hide the others. */
    AUTO_FREE struct run_record *records = memory_new(id_count, sizeof *records);
    size_t count = 0;
    for (size_t i = 0; i < id_count; i++) {
        if (record_load(&records[count], session->store, &ids[i], err)) {
            count++;
        } else {
            if (err->code != ENOENT) /* or it has just been removed */
                print_refusal(err);
            record_free(&records[count]);
        }
    }
    qsort(records, count, sizeof *records, compare_newest_first);

    bool json = arguments_has(arguments, "json");
    size_t printed = 0;
    for (size_t i = 0; i < count; i++) {
        if (json)
            print_json_item(summary_json(&records[i]), &printed);
        else
            print_line(&records[i]);
        record_free(&records[i]);
    }
    if (json)
        print_json_item(NULL, &printed);
    else if (id_count == 0)
        print_note("there are no runs in %s yet", store_home(session->store));
    return true;
}

static const struct option_group options = {"Options", (const struct option[]){OPTION_JSON, {0}}};

const struct command ls_command = {
    .name = "ls",
    .summary = "List the recorded runs",
    .description =
        "Lists the recorded runs, newest first. Each line has the run's id, when it was recorded, "
        "its outcome, its number of steps and its command. For a fork it also names the parent.",
    .examples = "rewind ls\n"
                "rewind ls --json | jq -r '.[] | select(.outcome != \"exited:0\") | .run'",
    .groups = {&options},
    .main = ls_main,
};
