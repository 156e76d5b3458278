/* Checks the property script=FILE, by running the user's script in the guest once the command has
 * ended. */
#include "judge/checks.h"
#include "machine/inspect.h"

#include <errno.h>
#include <string.h>

enum { KEPT_OUTPUT = 1 << 16 };

/* Only a shell's own commands are used, since the root may have no others. $1 is the script, and
 * $2 the words that run it. */
#define LAUNCHER                                                                                   \
    "file=/dev/shm/rewind-property; printf %s \"$1\" >$file && set -f && set -- $2 && "            \
    "exec </dev/null && if [ $# = 0 ]; then . $file; else exec \"$@\" $file; fi"

static bool keep_output(void *context, enum abi_reply reply, uint64_t stream UNUSED,
                        struct machine_bytes data, struct error *err UNUSED) {
    struct buffer *output = context;
    if (reply != ABI_REPLY_DATA)
        return true;
    if (output->size > KEPT_OUTPUT)
        buffer_truncate(output, 0);
    buffer_append(output, data.data, data.size);
    return true;
}

static const char *last_line(struct buffer *output) {
    while (output->size > 0 && output->data[output->size - 1] == '\n')
        buffer_truncate(output, output->size - 1);
    if (output->size == 0)
        return "";
    const char *newline = memrchr(output->data, '\n', output->size);
    return newline ? newline + 1 : (const char *)output->data;
}

/* Empty for the launcher's own shell. */
static char *find_interpreter(const char *script) {
    if (strncmp(script, "#!", 2) != 0)
        return memory_copy_string("");
    const char *start = script + 2 + strspn(script + 2, " \t");
    char *words = memory_format("%.*s", (int)strcspn(start, "\n"), start);
    if (strcmp(words, "/bin/sh") == 0)
        *words = '\0';
    return words;
}

bool check_script(const struct judged_run *run, const struct property *property,
                  struct machine *machine, struct error *err) {
    char text[OUTCOME_TEXT_SIZE];
    AUTO_FREE char *interpreter = find_interpreter(property->script);
    AUTO_FREE char *outcome =
        memory_format("REWIND_OUTCOME=%s", outcome_format(run->verdict->outcome, text));
    AUTO_BUFFER struct buffer output = {0};
    const struct mapped_file *toolbox = &run->properties->toolbox;
    struct machine_inspection inspection = {
        .kind = ABI_INSPECT_SHELL,
        // NOLINTNEXTLINE(*missing-comma): the launcher is one word
        .arguments = (const char *const[]){"/bin/sh", "-c", LAUNCHER, property->argument,
                                           property->script, interpreter, NULL},
        .environment = (const char *const[]){outcome, NULL},
        .toolbox = {toolbox->data, toolbox->size},
        .reply = keep_output,
        .context = &output,
    };
    int status = 0;
    uint64_t key = (uint64_t)(property - run->properties->items);
    const char *name = property_name(PROPERTY_SCRIPT);
    if (!machine_inspect(machine, &inspection, &status, err)) {
        if (err->code == ECANCELED)
            return false;
        findings_add(run->findings, name, key, NULL, "%s does not finish: %s", property->argument,
                     err->message);
    } else if (status != 0) {
        const char *line = last_line(&output);
        findings_add(run->findings, name, hash_number(key, (uint64_t)status), NULL,
                     "%s fails with %s%s%s", property->argument,
                     outcome_format(outcome_of_wait_status(status), text), *line ? ": " : "", line);
    }
    return true;
}
