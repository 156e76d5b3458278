#include "cli/browser.h"
#include "cli/commands/import.h"
#include "cli/listen.h"
#include "cli/print.h"
#include "run/position.h"
#include "serve/server.h"

#include "store/names.h"

#include <stdlib.h>
#include <string.h>

static bool is_file(const char *name) {
    return strpbrk(name, "/.") != NULL;
}

static bool find_run(struct run_record *out, struct session *session, const char *name,
                     struct error *err) {
    return is_file(name) ? import_quietly(out, session, name, err)
                         : session_load_named_run(session, name, out, err);
}

/* What the app keeps in its address. */
static bool describe_view(struct buffer *out, struct session *session,
                          const struct arguments *arguments, struct error *err) {
    const struct string_list *operands = &arguments->operands;
    const char *compared = arguments_value(arguments, "compare");
    AUTO_RECORD struct run_record record = {0};
    AUTO_RECORD struct run_record other = {0};
    struct position position;
    char id[DIGEST_HEX_SIZE];
    if (compared && !find_run(&other, session, compared, err))
        return false;
    if (!operands->count && !compared)
        return true;
    if (!find_run(&record, session, operands->count ? operands->items[0] : "last", err))
        return false;
    buffer_format(out, "#run=%s", names_shorten(&record.id, id));
    if (operands->count > 1) {
        if (!position_resolve(&position, operands->items[1], session->store, &record, err))
            return false;
        AUTO_FREE char *step = position_format(position);
        buffer_format(out, "&step=%s", step);
    }
    if (compared)
        buffer_format(out, "&panel=compare&compare=%s", names_shorten(&other.id, id));
    return true;
}

static bool open_main(struct session *session, const struct arguments *arguments,
                      int *status UNUSED, struct error *err) {
    AUTO_LISTENER struct listener listener = {0};
    AUTO_BUFFER struct buffer address = {0};
    char token[SERVER_TOKEN_SIZE];
    char ticket[SERVER_TOKEN_SIZE];
    uint64_t port = 0;
    if (!arguments_number(arguments, "port", 0, UINT16_MAX, &port, err))
        return false;
    AUTO_FREE char *place = memory_format(":%u", (unsigned)port);
    if (!session_start(session, arguments, err) || !session_open_store(session, STORE_WRITE, err) ||
        !server_make_token(token, err) || !server_make_token(ticket, err) ||
        !listener_open(&listener, place, err))
        return false;
    buffer_format(&address, "http://%s/%s/", listener.address, token);
    if (!describe_view(&address, session, arguments, err))
        return false;
    /* This may stay for days, so it gives up its claims. The app's commands make their own. */
    session_close_store(session);
    if (!session_open_store(session, STORE_WRITE, err))
        return false;
    presence_end(&session->presence);
    printf("%s\n", (const char *)address.data);
    fflush(stdout);

    AUTO_FREE char *entrance = memory_format("http://%s/%s/%s", listener.address, ticket,
                                             strchrnul((const char *)address.data, '#'));
    struct error mishap = {0};
    bool shown = !arguments_has(arguments, "no-browser") && browser_is_at_hand() &&
                 browser_show(entrance, &mishap);
    if (*mishap.message)
        print_refusal(&mishap);
    if (!shown)
        print_note("open that address; from another machine, after `ssh -L %u:127.0.0.1:%u HOST`. "
                   "Ctrl-C stops.",
                   listener.port, listener.port);
    return server_run(&(struct server_config){session->store, &session->stop, listener.fd, token,
                                              shown ? ticket : NULL, shown},
                      err);
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"compare", "RUN", "Show it beside this run, or .rwd file.", 0},
        {"no-browser", NULL, "Only print the address.", 0},
        {"port", "N", "Listen on this port of 127.0.0.1. Default: any that is free.", 0},
        {0},
    },
};

const struct command open_command = {
    .name = "open",
    .summary = "Show runs in the app",
    .description =
        "Serves the app on loopback, prints its address, and opens it in a browser if there is a "
        "desktop. A FILE is the path or URL of a .rwd, which is imported. Anyone who has the "
        "address "
        "can run commands as you, so pass it to no one.",
    .examples = "rewind open last failure\n"
                "rewind open failure.rwd\n"
                "rewind open 3fa1c0de --compare 9b2e77aa --no-browser --port 8080",
    .more_operands = "[RUN|FILE [STEP]]",
    .groups = {&options},
    .main = open_main,
};
