#include "cli/options/cluster.h"

#include "cli/check_search.h"
#include "cli/options/check_scope.h"
#include "cli/options/properties.h"
#include "cluster/slurm.h"

#include <string.h>
#include <unistd.h>

#define BLANKS " \t\n"

enum { DEFAULT_SHARDS = 8 };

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

static bool read_sbatch_options(struct string_list *out, const struct arguments *arguments,
                                struct error *err) {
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

static bool is_in(const struct option_group *group, const struct option *wanted) {
    for (const struct option *option = group->options; option->name; option++)
        if (option == wanted)
            return true;
    return false;
}

/* The inputs travel as a run, and reports are the caller's to write. A task is told of --timeout
 * because that also turns off the cutting off of hangs. */
static bool is_passed_on(const struct option *option) {
    static const char *const kept[] = {"run", "json", "junit", "summary"};
    for (size_t i = 0; i < ARRAY_LENGTH(kept); i++)
        if (strcmp(option->name, kept[i]) == 0)
            return false;
    return is_in(&search_options, option) || is_in(&scope_options, option) ||
           is_in(&property_options, option) || strcmp(option->name, "timeout") == 0 ||
           strcmp(option->name, "handoff-timeout") == 0 || strcmp(option->name, "stress") == 0;
}

static void read_task_options(struct string_list *out, const struct arguments *arguments) {
    for (size_t i = 0; i < arguments->option_count; i++) {
        const struct given_option *given = &arguments->options[i];
        AUTO_FREE char *word = memory_format("--%s%s%s", given->option->name,
                                             given->option->value ? "=" : "", given->value);
        if (is_passed_on(given->option))
            string_list_add(out, word);
    }
}

bool cluster_read(struct slurm_request *out, const struct arguments *arguments, struct error *err) {
    const char *place = arguments_value(arguments, "on");
    const char *shared = arguments_value(arguments, "shared");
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
    *out = (struct slurm_request){.shards = DEFAULT_SHARDS, .shared = shared};
    read_task_options(&out->task_options, arguments);
    return arguments_number(arguments, "shards", 1, SHARD_MAX_COUNT, &out->shards, err) &&
           read_sbatch_options(&out->sbatch_options, arguments, err) && slurm_check_programs(err) &&
           (!shared ||
            (file_make_directories(shared, err) &&
             (access(shared, W_OK | X_OK) == 0 || error_errno(err, "cannot write to %s", shared))));
}
