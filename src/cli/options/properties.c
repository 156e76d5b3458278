#include "cli/options/properties.h"

#include "base/text_file.h"
#include "cli/options/reports.h"
#include "cli/session.h"
#include "cluster/exchange.h"

#include <string.h>

const struct option_group property_options = {
    "Failures and reports",
    (const struct option[]){
        {"property", "P",
         "What else every run must keep to: same-outcome (always), same-output, no-crash, "
         "no-orphans, single-writer=GLOB, atomic-replace=GLOB, no-read-while-written=GLOB, "
         "writes-within=GLOB, junit=PATH or script=FILE. May be repeated.",
         0},
        {"fail-on", "REGEX", "Fail a run that prints a line like this. May be repeated.", 0},
        {"allow-no-tests", NULL, "Search even if the command's test runner runs no test.", 0},
        {"where", NULL, "Print the whole stack at each place in the report.", 0},
        OPTIONS_OF_REPORT_FILES,
        {0},
    },
};

/* Among lines that end in LF, a lone CR is one that the script means to have. */
static char *end_lines_plainly(const char *text) {
    const char *newline = strchr(text, '\n');
    bool ends_in_cr = !newline || !newline[1];
    char *plain = memory_new(strlen(text) + 1, 1);
    for (char *to = plain; *text; text++)
        if (*text != '\r' || text[1] != '\n')
            *to++ = *text == '\r' && ends_in_cr ? '\n' : *text;
    return plain;
}

static bool load_script(struct property *property, const char *path, struct error *err) {
    AUTO_BUFFER struct buffer text = {0};
    if (!text_file_read(path, &text, err))
        return error_hint(err, "script=FILE is a file of the host's, which is run in the guest");
    if (text.size > PROPERTY_MAX_SCRIPT)
        return error_set(err, "%s is larger than the limit of %d bytes for a script",
                         property->argument, PROPERTY_MAX_SCRIPT);
    property->script = end_lines_plainly((const char *)text.data);
    return property->script[strspn(property->script, " \t\n")] ||
           error_set(err, "%s is empty, so it could never fail", property->argument);
}

/* A root that has its own shell does not need it, so its absence is no error. */
static void map_toolbox(struct mapped_file *out) {
    AUTO_FREE char *path = NULL;
    struct error ignored;
    if (session_find_guest_file("busybox", &path, &ignored))
        file_map(out, path, &ignored);
}

bool properties_read(struct properties *out, const struct arguments *arguments, struct error *err) {
    const char *exchange = arguments_value(arguments, "exchange");
    size_t index = 0;
    for (const char *text; (text = arguments_next(arguments, "property", &index));) {
        if (!properties_add(out, text, err))
            return false;
        struct property *added = &out->items[out->count - 1];
        AUTO_FREE char *sent = exchange ? exchange_script_path(exchange, out->count - 1) : NULL;
        if (added->kind == PROPERTY_SCRIPT && !load_script(added, sent ?: added->argument, err))
            return false;
    }
    index = 0;
    for (const char *text; (text = arguments_next(arguments, "fail-on", &index));)
        if (!properties_add_fail_on(out, text, err))
            return false;
    out->allows_no_tests = arguments_has(arguments, "allow-no-tests");
    if (properties_have(out, PROPERTY_SCRIPT))
        map_toolbox(&out->toolbox);
    struct report_outputs outputs = reports_read_outputs(arguments);
    return check_output_prepare(&outputs, err);
}
