#include "cli/slurm_script.h"

#include "base/program.h"
#include "cli/options/check_scope.h"
#include "cli/options/properties.h"
#include "cluster/exchange.h"
#include "store/names.h"

#include <stdlib.h>
#include <string.h>

static void add_word(struct buffer *out, const char *word) {
    buffer_format(out, " ");
    text_quote_for_shell(out, word, strlen(word));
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

static void add_options(struct buffer *out, const struct arguments *arguments) {
    if (!arguments_has(arguments, "jobs"))
        buffer_format(out, " --jobs \"${SLURM_CPUS_ON_NODE:-1}\"");
    for (size_t i = 0; i < arguments->option_count; i++) {
        const struct given_option *given = &arguments->options[i];
        if (!is_passed_on(given->option))
            continue;
        AUTO_FREE char *word = memory_format("--%s%s%s", given->option->name,
                                             given->option->value ? "=" : "", given->value);
        add_word(out, word);
    }
}

static bool write_property_scripts(const char *folder, const struct properties *properties,
                                   struct error *err) {
    for (size_t i = 0; i < properties->count; i++) {
        const char *script = properties->items[i].script;
        AUTO_FREE char *path = properties_sent_script(folder, i);
        if (script && !file_write(path, script, strlen(script), err))
            return false;
    }
    return true;
}

static char *find_program(void) {
    char *starter = program_bundle_starter();
    return starter ? starter : realpath("/proc/self/exe", NULL);
}

/* Trials are stored on the node's own disk. The shell outlives a signal, to clear that up. */
bool slurm_script_write(char **path, const char *folder, size_t shards, const struct check *check,
                        const struct arguments *arguments, struct error *err) {
    AUTO_FREE char *program = find_program();
    AUTO_FREE char *log = exchange_path(folder, EXCHANGE_LOG, "");
    AUTO_BUFFER struct buffer text = {0};
    char id[DIGEST_HEX_SIZE];
    if (!program)
        return error_errno(err, "cannot find this program through /proc/self/exe");
    buffer_format(&text, "#!/usr/bin/env bash\nset -e\nlog=");
    text_quote_for_shell(&text, log, strlen(log));
    /* A task that has just left its result may be cancelled while it tidies up. */
    buffer_format(&text, "\nexec >\"$log$SLURM_ARRAY_TASK_ID\" 2>&1\n"
                         "REWIND_HOME=$(mktemp -d -t rewind-task-XXXXXX)\n"
                         "export REWIND_HOME\n"
                         "trap 'trap \"\" HUP INT TERM; rm -rf \"$REWIND_HOME\"' EXIT\n"
                         "trap : HUP INT TERM\n");
    text_quote_for_shell(&text, program, strlen(program));
    buffer_format(&text, " slurm-task --shard \"$SLURM_ARRAY_TASK_ID/%zu\" --run %s --exchange",
                  shards, names_shorten(&check->result.unperturbed.record.id, id));
    add_word(&text, folder);
    add_word(&text, "--root-name");
    add_word(&text, check->result.unperturbed.record.root_name);
    add_options(&text, arguments);
    buffer_format(&text, "\n");
    *path = memory_format("%s/task.sh", folder);
    return write_property_scripts(folder, &check->properties, err) &&
           file_write(*path, text.data, text.size, err);
}
