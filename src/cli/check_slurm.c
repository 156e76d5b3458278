#include "cli/check_slurm.h"

#include "cli/print.h"
#include "cli/slurm_script.h"
#include "cluster/array.h"
#include "cluster/exchange.h"
#include "store/names.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define BLANKS " \t\n"

enum { DEFAULT_SHARDS = 8, MAX_LOG_SIZE = 1 << 20, SHOWN_LOG_LINES = 6 };

const struct option_group cluster_options = {
    "On a cluster",
    (const struct option[]){
        {"on", "slurm", "Run the search's shards as a job array, and merge their results.", 0},
        {"shards", "N", "How many tasks it has. Default: 8. Each asks for --jobs CPUs.", 0},
        {"sbatch", "OPTIONS", "More for sbatch, such as '-p short --mem 8G'. May be repeated.", 0},
        {"shared", "DIR",
         "A folder that the nodes can write to as well. Default: one in $REWIND_HOME.", 0},
        {0},
    },
};

struct dispatch {
    struct shard_set *set;
    const struct store *store;
    const struct check *check;
    const char *folder;
    uint64_t shards;
    struct string_list told;     /* lines of the tasks' logs */
    struct string_list received; /* ids */
    bool any_log;
};

static void dispatch_free(struct dispatch *dispatch) {
    string_list_free(&dispatch->told);
    string_list_free(&dispatch->received);
}

static bool read_sbatch_options(struct string_list *out, const struct arguments *arguments,
                                struct error *err) {
    const char *jobs = arguments_value(arguments, "jobs");
    AUTO_FREE char *cpus = jobs ? memory_format("--cpus-per-task=%s", jobs) : NULL;
    if (cpus)
        string_list_add(out, cpus);
    size_t index = 0;
    for (const char *text; (text = arguments_next(arguments, "sbatch", &index));) {
        AUTO_FREE char *copy = memory_copy_string(text);
        if (text[strspn(text, BLANKS)] != '-')
            return error_set(err, "--sbatch takes options, such as --partition=short, not '%s'",
                             text);
        for (char *rest = copy, *word; (word = strsep(&rest, BLANKS));)
            if (*word)
                string_list_add(out, word);
    }
    return true;
}

static bool read_shards(uint64_t *out, const struct arguments *arguments, struct error *err) {
    *out = DEFAULT_SHARDS;
    return arguments_number(arguments, "shards", 1, SHARD_MAX_COUNT, out, err);
}

bool check_slurm_prepare(const struct arguments *arguments, struct error *err) {
    const char *place = arguments_value(arguments, "on");
    const char *shared = arguments_value(arguments, "shared");
    CLEANUP(string_list_free) struct string_list options = {0};
    for (const struct option *option = cluster_options.options; !place && option->name; option++)
        if (arguments_has(arguments, option->name))
            return error_set(err, "--%s needs --on slurm", option->name);
    if (!place)
        return true;
    if (strcmp(place, "slurm") != 0) {
        error_set(err, "--on takes slurm, not '%s'", place);
        return error_hint(err, "anywhere else, give each machine a --shard I/N");
    }
    if (arguments_has(arguments, "shard")) {
        error_set(err, "--on slurm runs every shard, so it takes no --shard");
        return error_hint(err, "--shards N says how many there are");
    }
    if (arguments_has(arguments, "keep-trials"))
        return error_set(
            err,
            "--on slurm brings back only the runs that are reported, so it takes no --keep-trials");
    if (shared && !*shared)
        return error_set(err, "--shared needs the name of a folder");
    return read_shards(&(uint64_t){0}, arguments, err) &&
           read_sbatch_options(&options, arguments, err) && slurm_check_programs(err) &&
           (!shared ||
            (file_make_directories(shared, err) &&
             (access(shared, W_OK | X_OK) == 0 || error_errno(err, "cannot write to %s", shared))));
}

/* Returns whether it was new. */
static bool remember(struct string_list *list, const char *text) {
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return false;
    string_list_add(list, text);
    return true;
}

/* Tasks tend to say the same, so each line is told once. */
static void tell_log(struct dispatch *dispatch, uint64_t task) {
    AUTO_FREE char *path = exchange_task_path(dispatch->folder, EXCHANGE_LOG, task);
    AUTO_BUFFER struct buffer log = {0};
    CLEANUP(string_list_free) struct string_list lines = {0};
    struct error ignored;
    dispatch->any_log |= file_read(path, MAX_LOG_SIZE, &log, &ignored);
    for (char *rest = (char *)log.data, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            string_list_add(&lines,
                            line + (strstr(line, "rewind: ") == line ? strlen("rewind: ") : 0));
    for (size_t i = lines.count > SHOWN_LOG_LINES ? lines.count - SHOWN_LOG_LINES : 0;
         i < lines.count; i++)
        if (remember(&dispatch->told, lines.items[i]))
            print_note("shard %" PRIu64 " says: %s", task, lines.items[i]);
}

static bool receive_runs(struct dispatch *dispatch, const struct string_list *ids,
                         struct error *err) {
    const struct run_record *sent = &dispatch->check->result.unperturbed.record;
    for (size_t i = 0; i < ids->count; i++) {
        if (!remember(&dispatch->received, ids->items[i]))
            continue;
        if (exchange_receive(dispatch->folder, dispatch->store, ids->items[i], sent->root_name,
                             err))
            continue;
        *dispatch->received.items[dispatch->received.count - 1] = '\0';
        return false;
    }
    return true;
}

static bool take_file(struct dispatch *dispatch, enum exchange_file file, uint64_t task,
                      struct error *err) {
    AUTO_FREE char *path = exchange_task_path(dispatch->folder, file, task);
    AUTO_SHARD_RESULT struct shard_result result;
    return shard_result_read(&result, path, err) &&
           ((result.shard.index == task && result.shard.count == dispatch->shards) ||
            error_set(err, "%s is not the result of shard %" PRIu64, path, task)) &&
           receive_runs(dispatch, &result.named, err) && shard_set_add(dispatch->set, &result, err);
}

/* Without a budget every shard is waited for, so that the answer does not depend on the queue. */
static bool take_result(void *context, uint64_t task, bool *enough, struct error *err) {
    struct dispatch *dispatch = context;
    const struct search_config *config = &dispatch->check->config;
    print_progress_end();
    if (!take_file(dispatch, EXCHANGE_RESULT, task, err))
        return false;
    const struct shard_result *result = &dispatch->set->items[task - 1];
    print_note("shard %" PRIu64 "/%" PRIu64 " made %" PRIu64 " run%s: %s", task, dispatch->shards,
               result->runs, plural(result->runs), result->failure ?: "all passed");
    tell_log(dispatch, task);
    *enough |= result->found && config->budget_ns && !config->all;
    return true;
}

static void tell_loss(void *context, uint64_t task, const char *why, bool is_retried) {
    struct dispatch *dispatch = context;
    print_progress_end();
    print_note("%sshard %" PRIu64 "/%" PRIu64 " is %s: %s", is_retried ? "" : "warning: ", task,
               dispatch->shards, is_retried ? "to be tried again" : "given up", why);
    tell_log(dispatch, task);
}

static void tell_note(void *context UNUSED, const char *text) {
    print_progress_end();
    print_note("%s", text);
}

static void tell_progress(void *context UNUSED, struct array_counts counts) {
    print_progress("shards: %zu waiting, %zu running, %zu done", counts.waiting, counts.running,
                   counts.done + counts.lost);
}

static void take_partial_results(struct dispatch *dispatch) {
    for (uint64_t task = 1; task <= dispatch->shards; task++) {
        AUTO_FREE char *path = exchange_task_path(dispatch->folder, EXCHANGE_PARTIAL_RESULT, task);
        struct error err;
        if ((!dispatch->set->count || !dispatch->set->items[task - 1].json) &&
            access(path, F_OK) == 0 && !take_file(dispatch, EXCHANGE_PARTIAL_RESULT, task, &err))
            print_note("warning: %s", err.message);
    }
}

static bool run_array(struct dispatch *dispatch, struct stop *stop,
                      const struct arguments *arguments, struct error *err) {
    CLEANUP(string_list_free) struct string_list options = {0};
    AUTO_FREE char *script = NULL;
    print_progress("sending the inputs");
    bool ok = read_sbatch_options(&options, arguments, err) &&
              exchange_send(dispatch->folder, dispatch->store,
                            &dispatch->check->result.unperturbed.record, NULL, stop, err) &&
              slurm_script_write(&script, dispatch->folder, dispatch->shards, dispatch->check,
                                 arguments, err);
    struct array_config config = {
        .folder = dispatch->folder,
        .script = script,
        .count = dispatch->shards,
        .options = &options,
        .stop = stop,
        .listener = {take_result, tell_loss, tell_note, tell_progress, dispatch},
    };
    ok = ok && array_run(&config, err);
    print_progress_end();
    return ok;
}

bool check_slurm_run(struct shard_set *set, struct session *session, const struct check *check,
                     const struct arguments *arguments, struct error *err) {
    AUTO_FREE char *in_home = memory_format("%s/slurm", store_home(session->store));
    const char *parent = arguments_value(arguments, "shared") ?: in_home;
    CLEANUP(exchange_destroy_at) char *folder = NULL;
    CLEANUP(dispatch_free) struct dispatch dispatch = {set, session->store, .check = check};
    char id[DIGEST_HEX_SIZE];
    if (!read_shards(&dispatch.shards, arguments, err) || !exchange_create(&folder, parent, err))
        return false;
    dispatch.folder = folder;
    remember(&dispatch.received, names_shorten(&check->result.unperturbed.record.id, id));
    bool ok = run_array(&dispatch, &session->stop, arguments, err);
    take_partial_results(&dispatch);
    if (!ok && err->code != ECANCELED && set->count)
        print_note("warning: the other shards are given up: %s", err->message);
    if (!ok || set->count)
        return set->count || err->code == ECANCELED;
    error_set(err, "no task of the array left a result");
    if (!dispatch.any_log)
        error_hint(err,
                   "none wrote to %s; if the nodes cannot, give --shared a folder that they "
                   "can write to",
                   parent);
    return false;
}
