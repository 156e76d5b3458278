#include "cli/options/cluster.h"

#include "cluster/slurm.h"

#include <string.h>
#include <unistd.h>

#define BLANKS " \t\n"

enum { DEFAULT_SHARDS = 8 };

const struct option_group shard_options = {
    "Splitting the search by hand",
    (const struct option[]){
        {"shard", "I/N",
         .help = "Make only one share of the trials, as in --shard 2/4 on the second of four "
                 "machines. Save each shard's --json, and combine them with `rewind merge`."},
        {0},
    },
};

const struct option_group slurm_options = {
    "Splitting the search with Slurm",
    (const struct option[]){
        {"on", "slurm",
         .help = "Run the search as a Slurm job array, and merge the results of its shards."},
        {"shards", "N",
         .help = "Split the search into N tasks, each of which asks for --jobs CPUs. Default: 8."},
        {"sbatch", "OPTIONS",
         .help = "Pass these options to sbatch, such as '-p short --mem 8G'. May be repeated."},
        {"shared", "DIR",
         .help = "Exchange runs with the nodes through this directory, which they must be able to "
                 "write to. Default: a directory in $REWIND_HOME."},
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

static bool read_slurm(struct slurm_request *out, const struct arguments *arguments,
                       struct error *err) {
    const char *place = arguments_value(arguments, "on");
    const char *shared = arguments_value(arguments, "shared");
    const struct option *given = arguments_any_of(arguments, &slurm_options);
    if (!place)
        return !given || error_set(err, "--%s needs --on slurm", given->name);
    if (strcmp(place, "slurm") != 0) {
        error_set(err, "--on takes slurm, not '%s'", place);
        return error_hint(err, "without Slurm, use --shard I/N on each machine");
    }
    if (arguments_has(arguments, "shard")) {
        error_set(err, "--on slurm runs every shard, so it takes no --shard");
        return error_hint(err, "use --shards N to choose the number of shards");
    }
    if (arguments_has(arguments, "keep-trials"))
        return error_set(
            err,
            "--on slurm brings back only the runs that are reported, so it takes no --keep-trials");
    if (shared && !*shared)
        return error_set(err, "--shared needs the name of a directory");
    *out = (struct slurm_request){.shards = DEFAULT_SHARDS, .shared = shared};
    out->task_options = arguments_copy(arguments, COPY_TO_TASKS);
    return arguments_number(arguments, "shards", 1, SHARD_MAX_COUNT, &out->shards, err) &&
           read_sbatch_options(&out->sbatch_options, arguments, err) && slurm_check_programs(err) &&
           (!shared ||
            (file_make_directories(shared, err) &&
             (access(shared, W_OK | X_OK) == 0 || error_errno(err, "cannot write to %s", shared))));
}

bool cluster_request_read(struct cluster_request *out, const struct arguments *arguments,
                          struct error *err) {
    const char *shard = arguments_value(arguments, "shard");
    return read_slurm(&out->slurm, arguments, err) &&
           (!shard || shard_parse(&out->shard, shard, err) || error_wrap(err, "--shard"));
}
