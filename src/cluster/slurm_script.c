#include "cluster/slurm_script.h"

#include "base/subprocess.h"
#include "cluster/exchange.h"
#include "store/names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void add_word(struct buffer *out, const char *word) {
    buffer_format(out, " ");
    text_quote_for_shell(out, word, strlen(word));
}

static bool write_property_scripts(const char *folder, const struct properties *properties,
                                   struct error *err) {
    for (size_t i = 0; i < properties->count; i++) {
        const char *script = properties->items[i].script;
        AUTO_FREE char *path = exchange_script_path(folder, i);
        if (script && !file_write(path, script, strlen(script), err))
            return false;
    }
    return true;
}

static char *find_program(void) {
    char *starter = subprocess_bundle_starter();
    return starter ? starter : realpath("/proc/self/exe", NULL);
}

/* Trials are stored on the node's own disk. The shell outlives a signal, to clear that up. */
bool slurm_script_write(char **path, const char *folder, const struct slurm_request *request,
                        const struct run_record *run, const struct properties *properties,
                        struct error *err) {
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
    buffer_format(&text,
                  " slurm-task --shard \"$SLURM_ARRAY_TASK_ID/%" PRIu64 "\" --run %s --exchange",
                  request->shards, names_shorten(&run->id, id));
    add_word(&text, folder);
    add_word(&text, "--root-name");
    add_word(&text, run->root_name);
    if (!request->cpus)
        buffer_format(&text, " --jobs \"${SLURM_CPUS_ON_NODE:-1}\"");
    for (size_t i = 0; i < request->task_options.count; i++)
        add_word(&text, request->task_options.items[i]);
    buffer_format(&text, "\n");
    *path = memory_format("%s/task.sh", folder);
    return write_property_scripts(folder, properties, err) &&
           file_write(*path, text.data, text.size, err);
}

void slurm_request_free(struct slurm_request *request) {
    string_list_free(&request->sbatch_options);
    string_list_free(&request->task_options);
}
