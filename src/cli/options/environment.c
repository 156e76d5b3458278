#include "cli/options/environment.h"

#include "base/text_file.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

bool environment_set(struct run_spec *spec, const char *text, struct error *err) {
    size_t length = strcspn(text, "=");
    if (length == 0)
        return error_set(err, "a variable needs a name, as in NAME=VALUE");
    if (strcspn(text, BLANKS) < length) {
        error_set(err, "the name '%.*s' has a space in it", (int)length, text);
        return error_hint(err, "write NAME=VALUE, with no `export` and no spaces before the =");
    }
    if (text[length] == '=') {
        spec_set_variable(spec, text);
        return true;
    }
    const char *value = getenv(text);
    if (value) {
        AUTO_FREE char *assignment = memory_format("%s=%s", text, value);
        spec_set_variable(spec, assignment);
    }
    return true;
}

bool environment_read_file(struct run_spec *spec, const char *path, struct error *err) {
    AUTO_BUFFER struct buffer text = {0};
    if (!text_file_read(path, &text, err))
        return false;
    size_t number = 1;
    for (char *next = (char *)text.data; *next; number++) {
        char *line = next + strspn(next, BLANKS);
        char *end = line + strcspn(line, "\r\n");
        next = end + (end[0] == '\r');
        next += *next == '\n';
        *end = '\0';
        if (*line && *line != '#' && !environment_set(spec, line, err))
            return error_wrap(err, "%s, line %zu", path, number);
    }
    return true;
}

bool environment_take_from_run(struct run_spec *spec, struct session *session, const char *name,
                               struct error *err) {
    AUTO_RECORD struct run_record run = {0};
    if (!session_load_named_run(session, name, &run, err))
        return error_wrap(err, "--env-from");
    string_list_free(&spec->environment);
    for (size_t i = 0; i < run.spec.environment.count; i++)
        string_list_add(&spec->environment, run.spec.environment.items[i]);
    return true;
}
