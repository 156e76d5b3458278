#include "builder_variables.h"

#include "guest/nix.h"
#include "monitor.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_SIZE = 8 << 20, OCTAL = 8, OCTAL_DIGITS = 3 };

/* *at is just past a backslash in $'...'. */
static char take_escape(const char **at) {
    static const char letters[] = "abEefnrtv";
    static const char meanings[] = "\a\b\033\033\f\n\r\t\v";
    const char *letter = strchr(letters, **at);
    if (**at < '0' || **at > '7') {
        (*at)++;
        return letter ? meanings[letter - letters] : (*at)[-1];
    }
    int value = 0;
    for (int i = 0; i < OCTAL_DIGITS && **at >= '0' && **at <= '7'; i++)
        value = value * OCTAL + *(*at)++ - '0';
    return (char)value;
}

/* Unquotes one word into `out`, and returns what follows it. */
static const char *take_word(const char *at, char *out) {
    char quote = '\0';
    bool has_escapes = false;
    while (*at && (quote || (*at != ' ' && *at != '\n'))) {
        char next = *at++;
        if (quote && next == quote) {
            quote = '\0';
            has_escapes = false;
        } else if (!quote && next == '$' && *at == '\'') {
            has_escapes = true;
        } else if (!quote && (next == '\'' || next == '"')) {
            quote = next;
        } else if (next == '\\' && *at && has_escapes) {
            *out++ = take_escape(&at);
        } else if (next == '\\' && *at && quote != '\'') {
            *out++ = *at++;
        } else {
            *out++ = next;
        }
    }
    *out = '\0';
    return at + (*at != '\0');
}

/* The words without an equals sign are `declare -x`, `export`, and names that have no value. */
void builder_recall_variables(void) {
    int fd = open(ABI_NIX_BUILD_TOP "/env-vars", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_size > MAX_SIZE)
        return;
    char *text = must_allocate(status.st_size + 1, 1);
    char *word = must_allocate(status.st_size + 1, 1);
    for (const char *at = read(fd, text, status.st_size) > 0 ? text : ""; *at;) {
        at = take_word(at, word);
        char *value = word;
        const char *name = strsep(&value, "=");
        if (value && (strcmp(name, "PWD") != 0 || chdir(value) == 0))
            setenv(name, value, true);
    }
    free(word);
    free(text);
    close(fd);
}
