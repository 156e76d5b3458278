#include "judge/pattern.h"

#include "base/buffer.h"

#include <stdlib.h>

/* glibc knows \w, \s and \b, but would take \d for a plain d. */
static void spell_out_digits(struct buffer *out, const char *pattern) {
    const char *bracket = NULL;
    for (const char *at = pattern; *at; at++) {
        if (at[0] == '\\' && at[1] == 'd') {
            buffer_format(out, "%s", bracket ? "0-9" : "[0-9]");
            at++;
            continue;
        }
        if (!bracket && at[0] == '\\' && at[1])
            buffer_append(out, at++, 1);
        else if (!bracket && *at == '[')
            bracket = at + (at[1] == '^');
        else if (bracket && *at == ']' && at > bracket + 1 && at[-1] != ':')
            bracket = NULL;
        buffer_append(out, at, 1);
    }
}

bool pattern_compile(regex_t **out, const char *option, const char *pattern, struct error *err) {
    if (!*pattern)
        return error_set(err, "--%s needs a pattern that is not empty", option);
    AUTO_BUFFER struct buffer plain = {0};
    spell_out_digits(&plain, pattern);
    regex_t *regex = memory_new(1, sizeof *regex);
    int code = regcomp(regex, (const char *)plain.data, REG_EXTENDED | REG_NOSUB);
    if (code != 0) {
        char why[ERROR_TEXT_SIZE];
        regerror(code, regex, why, sizeof why);
        free(regex);
        error_set(err, "--%s '%s' is not a regular expression: %s", option, pattern, why);
        return error_hint(err, "write it as for `grep -E`");
    }
    *out = regex;
    return true;
}

void pattern_destroy(regex_t *regex) {
    if (regex)
        regfree(regex);
    free(regex);
}
