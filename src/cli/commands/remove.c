/* `remove` and `prune`, which differ only in which runs they choose. */
#include "gc/remove.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/arguments.h"
#include "cli/print.h"
#include "cli/session.h"
#include "gc/trim.h"
#include "store/names.h"

#include <errno.h>
#include <unistd.h>

/* Long enough for a command that only reads a run to be done with it. */
enum { RETRY_FOR_MS = 5000, RETRY_MS = 50, US_PER_MS = 1000 };

static bool should_retry(const struct error *err, uint64_t start_ns) {
    if (err->code != EBUSY || units_host_ns() - start_ns > RETRY_FOR_MS * NS_PER_MS)
        return false;
    usleep(RETRY_MS * US_PER_MS);
    return true;
}

struct remove_request {
    const struct string_list *names;
    bool prune, dry_run, json;
};

static struct remove_request read_request(const struct arguments *arguments, bool prune) {
    return (struct remove_request){&arguments->operands, prune, arguments_has(arguments, "dry-run"),
                                   arguments_has(arguments, "json")};
}

static void report(const struct removal *removal, bool dry_run, bool json) {
    const char *verb = dry_run ? "would remove" : "removed";
    json_auto_t *runs = json_array();
    char text[DIGEST_HEX_SIZE];
    for (size_t i = 0; i < removal->count; i++) {
        json_array_append_new(runs, json_string(names_shorten(&removal->runs[i], text)));
        if (!json)
            printf("%s %s\n", verb, text);
    }
    if (json)
        print_json(json_pack("{s:O, s:o, s:b}", "removed", runs, "freed_bytes",
                             json_of_number(removal->bytes), "dry_run", dry_run));
    else
        printf("%s %zu run%s, freeing %s\n", verb, removal->count, plural(removal->count),
               units_describe_size(removal->bytes, text));
    fflush(stdout);
    if (removal->count > 0 && !dry_run)
        print_note("`rewind gc` frees the pages and files that no other run needs");
}

static bool remove_runs(struct session *session, struct remove_request request, struct error *err) {
    const struct string_list *names = request.names;
    AUTO_FREE struct digest *runs = memory_new(names->count, sizeof *runs);
    if (!session_open_store(session, STORE_TIDY, err))
        return false;
    for (size_t i = 0; i < names->count; i++)
        if (!names_resolve(session->store, names->items[i], &runs[i], err))
            return false;
    bool dry_run = request.dry_run;
    for (uint64_t start = units_host_ns();;) {
        AUTO_REMOVAL struct removal removal = {0};
        if (request.prune
                ? removal_prune(&removal, session->store, runs, dry_run, err)
                : removal_remove(&removal, session->store, runs, names->count, dry_run, err)) {
            if (!dry_run)
                trim_soon(session->store);
            report(&removal, dry_run, request.json);
            return true;
        }
        if (!should_retry(err, start))
            return false;
    }
}

static bool remove_main(struct session *session, const struct arguments *arguments,
                        int *status UNUSED, struct error *err) {
    return remove_runs(session, read_request(arguments, false), err);
}

static bool prune_main(struct session *session, const struct arguments *arguments,
                       int *status UNUSED, struct error *err) {
    if (arguments_has(arguments, "identical"))
        return remove_runs(session, read_request(arguments, true), err);
    error_set(err, "`rewind prune` needs to be told which forks to remove");
    return error_hint(err, "--identical removes those that ran exactly as an older run did");
}

static const struct option_group remove_options = {
    "Options", (const struct option[]){OPTION_DRY_RUN, OPTION_JSON, {0}}};

const struct command remove_command = {
    .name = "remove",
    .summary = "Remove runs and their forks",
    .description = "Removes runs, and every fork of them. RUN is an id, a unique prefix of one, or "
                   "`last`. If one of the runs is unknown, or another command is still using it, "
                   "nothing is removed. Run `rewind gc` afterwards to free their pages and files.",
    .examples = "rewind remove last\n"
                "rewind remove --dry-run 3fa1c0de 77b0e2",
    .more_operands = "RUN...",
    .groups = {&remove_options},
    .main = remove_main,
};

static const struct option_group prune_options = {
    "Options",
    (const struct option[]){
        {"identical",
         .help = "Remove the forks that ran exactly as an older run did. This option is required."},
        OPTION_DRY_RUN,
        OPTION_JSON,
        {0},
    },
};

const struct command prune_command = {
    .name = "prune",
    .summary = "Remove the forks of a run that showed nothing new",
    .description = "Removes the forks of RUN, and their own forks, that have the same events, "
                   "outcome, memory and files as RUN or as an older fork of it. A fork is kept if "
                   "it, or one of its own forks, has bookmarks.",
    .examples = "rewind prune 3fa1c0de --identical --dry-run\n"
                "rewind prune 3fa1c0de --identical && rewind gc",
    .more_operands = "RUN",
    .groups = {&prune_options},
    .main = prune_main,
};
