/* The app's web server: its files over HTTP, and a WebSocket for each open page. */
#pragma once

#include "run/stop.h"
#include "store/store.h"

enum { SERVER_TOKEN_SIZE = 33 };

struct server_config {
    const struct store *store;
    const struct stop *stop;
    int listener;      /* a socket on loopback */
    const char *token; /* the first part of every path */
    /* Unless it is NULL, the first request of this user's for /TICKET/ is sent on to /TOKEN/. So
     * unlike the token it may be on a command line. */
    const char *ticket;
    bool ends_with_pages; /* it returns once the last page has been gone for a while */
};

bool server_make_token(char out[SERVER_TOKEN_SIZE], struct error *err);

/* Serves until it is asked to stop. No operation is left running. */
bool server_run(const struct server_config *config, struct error *err);
