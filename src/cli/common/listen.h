/* A socket that only this machine can reach. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* A zeroed one is closed. */
struct listen_socket {
    int fd;
    char *address; /* "127.0.0.1:PORT" with the port that was taken, or the path */
    uint16_t port; /* 0 for a Unix socket, which is removed when it is closed */
};

#define AUTO_LISTEN_SOCKET CLEANUP(listen_close)

/* `address` is a port, which may be 0 for any and may follow "localhost:", "127.0.0.1:" or ":".
 * Anything without a colon, or with a slash, is the path of a new Unix socket. */
bool listen_open(struct listen_socket *out, const char *address, struct error *err);
void listen_close(struct listen_socket *listener);
