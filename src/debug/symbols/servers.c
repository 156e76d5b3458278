#include "debug/symbols/servers.h"

#include "base/units.h"
#include "share/secret_text.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLIENT_LIBRARY "libdebuginfod.so.1"

enum { PATIENCE_SECONDS = 15, MAX_SECONDS = 600, LEAST_PROGRESS = 64 << 10 };

/* The library brings libcurl with it, so it is loaded only when needed, and stays, as that one's
 * TLS library requires. */
#define CLIENT(function) ((typeof(function) *)dlsym(dlopen(CLIENT_LIBRARY, RTLD_NOW), #function))

struct download {
    struct symbol_servers *servers;
    uint64_t began_ns, advanced_ns;
    long bytes;
};

static uint64_t patience_seconds(void) {
    const char *text = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
    uint64_t seconds = 0;
    if (!text || !text_parse_number(text, &seconds) || seconds == 0)
        return PATIENCE_SECONDS;
    return seconds < MAX_SECONDS ? seconds : MAX_SECONDS;
}

static int should_give_up(debuginfod_client *client, long bytes, long total UNUSED) {
    struct download *download = CLIENT(debuginfod_get_user_data)(client);
    struct symbol_servers *servers = download->servers;
    uint64_t now = units_host_ns();
    if (bytes >= download->bytes + LEAST_PROGRESS) {
        download->bytes = bytes;
        download->advanced_ns = now;
    }
    servers->given_up = stop_requested(servers->context->stop) ||
                        now - download->advanced_ns > patience_seconds() * NS_PER_SECOND ||
                        now - download->began_ns > MAX_SECONDS * NS_PER_SECOND;
    return servers->given_up;
}

bool symbol_servers_announce(struct symbol_servers *servers) {
    const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!servers->context || !servers->context->warn || servers->given_up || !urls ||
        !urls[strspn(urls, " ")])
        return false;
    if (!servers->told) {
        struct error note = {0};
        struct secret password;
        bool is_private = secret_find(&password, urls, strlen(urls), SECRET_IN_SETTINGS);
        error_set(&note,
                  "sending build IDs and the paths of sources to %s, for debug information; "
                  "unset " DEBUGINFOD_URLS_ENV_VAR " to send nothing",
                  is_private ? "debuginfod servers" : urls);
        servers->context->warn(&note);
    }
    return servers->told = true;
}

char *symbol_servers_fetch(struct symbol_servers *servers, const char *build_id,
                           const char *source) {
    if (!build_id || !symbol_servers_announce(servers) || !dlopen(CLIENT_LIBRARY, RTLD_NOW))
        return NULL;
    debuginfod_client *client = CLIENT(debuginfod_begin)();
    if (!client)
        return NULL;
    struct download download = {servers, units_host_ns(), units_host_ns(), 0};
    const unsigned char *id = (const unsigned char *)build_id;
    char *path = NULL;
    CLIENT(debuginfod_set_user_data)(client, &download);
    CLIENT(debuginfod_set_progressfn)(client, should_give_up);
    int fd = source ? CLIENT(debuginfod_find_source)(client, id, 0, source, &path)
                    : CLIENT(debuginfod_find_debuginfo)(client, id, 0, &path);
    CLIENT(debuginfod_end)(client);
    if (fd >= 0) {
        close(fd);
        return path;
    }
    servers->given_up |= fd == -ETIME;
    if (servers->given_up && !stop_requested(servers->context->stop)) {
        struct error note = {0};
        error_set(&note, "the debuginfod servers are too slow, so this goes on without them");
        error_hint(&note, "to wait longer, set " DEBUGINFOD_TIMEOUT_ENV_VAR " to the seconds");
        servers->context->warn(&note);
    }
    return NULL;
}
