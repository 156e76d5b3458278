#include "cli/properties.h"

#include "cli/session.h"
#include "cli/text_file.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const struct option_group property_options = {
    "Failures and reports",
    (const struct option[]){
        {"property", "P",
         "What else every run must keep to: same-outcome (always), same-output, no-crash, "
         "no-orphans, single-writer=GLOB, atomic-replace=GLOB, no-read-while-written=GLOB, "
         "writes-within=GLOB, junit=PATH or script=FILE. May be repeated.",
         0},
        {"fail-on", "REGEX", "Fail a run that prints a line like this. May be repeated.", 0},
        {"where", NULL, "Print the whole stack at each place in the report.", 0},
        {"junit", "FILE", "Also write the result as JUnit XML.", 0},
        {"summary", "FILE", "Also write the report as Markdown.", 0},
        {0},
    },
};

static bool load_script(struct property *property, struct error *err) {
    AUTO_BUFFER struct buffer text = {0};
    if (!text_file_read(property->argument, &text, err))
        return error_hint(err, "script=FILE is a file of the host's, which is run in the guest");
    if (text.size > PROPERTY_MAX_SCRIPT)
        return error_set(err, "%s is larger than the limit of %d bytes for a script",
                         property->argument, PROPERTY_MAX_SCRIPT);
    char *to = property->script = memory_new(text.size + 1, 1);
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != '\r' || text.data[i + 1] != '\n')
            *to++ = (char)text.data[i];
    return true;
}

/* A root that has its own shell does not need it, so its absence is no error. */
static void map_toolbox(struct mapped_file *out) {
    AUTO_FREE char *path = NULL;
    struct error ignored;
    if (session_find_guest_file("busybox", &path, &ignored))
        file_map(out, path, &ignored);
}

static bool prepare_report(const struct arguments *arguments, const char *option,
                           struct error *err) {
    const char *path = arguments_value(arguments, option);
    struct stat facts;
    if (!path)
        return true;
    bool exists = stat(path, &facts) == 0;
    if (!*path || (exists && S_ISDIR(facts.st_mode)))
        return error_set(err, "--%s needs the name of a file, which '%s' is not", option, path);
    AUTO_FREE char *copy = memory_copy_string(path);
    const char *folder = dirname(copy);
    return (exists || file_make_directories(folder, err)) &&
           (access(exists ? path : folder, W_OK) == 0 || error_errno(err, "cannot write %s", path));
}

bool properties_read(struct properties *out, const struct arguments *arguments, struct error *err) {
    size_t index = 0;
    for (const char *text; (text = arguments_next(arguments, "property", &index));) {
        if (!properties_add(out, text, err))
            return false;
        struct property *added = &out->items[out->count - 1];
        if (added->kind == PROPERTY_SCRIPT && !load_script(added, err))
            return false;
    }
    index = 0;
    for (const char *text; (text = arguments_next(arguments, "fail-on", &index));)
        if (!properties_add_fail_on(out, text, err))
            return false;
    if (properties_have(out, PROPERTY_SCRIPT))
        map_toolbox(&out->toolbox);
    return prepare_report(arguments, "junit", err) && prepare_report(arguments, "summary", err);
}
