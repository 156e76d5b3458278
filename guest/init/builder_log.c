#include "builder_log.h"

#include "guest/nix.h"
#include "monitor.h"

#include <string.h>
#include <unistd.h>

enum { LONGEST_LINE = 512 };

/* The text between the quotes of a key's value, or NULL. */
static const char *find_value(const char *line, const char *quoted_key, size_t *length) {
    for (const char *at = line; (at = strstr(at, quoted_key));) {
        at += strlen(quoted_key);
        at += strspn(at, " \t");
        if (*at != ':')
            continue;
        at += 1 + strspn(at + 1, " \t");
        if (*at != '"')
            return NULL;
        *length = strcspn(++at, "\"");
        return at[*length] ? at : NULL;
    }
    return NULL;
}

static const char *find_phase(const char *line, size_t *length) {
    static const char wanted[] = "setPhase";
    if (strncmp(line, ABI_NIX_LOG_PREFIX, strlen(ABI_NIX_LOG_PREFIX)) != 0)
        return NULL;
    const char *action = find_value(line, "\"action\"", length);
    if (!action || *length != strlen(wanted) || memcmp(action, wanted, *length) != 0)
        return NULL;
    return find_value(line, "\"phase\"", length);
}

static void send_output(const char *data, size_t size) {
    struct abi_request output = {
        .arguments = {STDOUT_FILENO}, .data = (uintptr_t)data, .size = size};
    if (size > 0)
        MUST(monitor_call(ABI_CALL_OUTPUT, output));
}

void builder_log(const char *data, size_t size) {
    static char line[LONGEST_LINE + 1];
    static size_t used;
    size_t sent = 0;
    for (size_t at = 0; at < size; at++) {
        if (data[at] != '\n') {
            if (used < LONGEST_LINE)
                line[used++] = data[at];
            continue;
        }
        line[used] = '\0';
        used = 0;
        size_t length = 0;
        const char *phase = find_phase(line, &length);
        if (!phase)
            continue;
        send_output(data + sent, at + 1 - sent);
        sent = at + 1;
        struct abi_request mark = {
            .arguments = {[3] = ABI_MARK_PHASE}, .data = (uintptr_t)phase, .size = length};
        MUST(monitor_call(ABI_CALL_MARK, mark));
    }
    send_output(data + sent, size - sent);
}
