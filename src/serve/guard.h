/* Decides which requests and connections the server answers. Listening on loopback is not enough:
 * other users of the machine can reach it, and so can any web page that its user opens. */
#pragma once

#include <stdbool.h>

/* A header that is missing is empty. */
struct request_head {
    const char *path, *host, *origin;
    bool is_socket;
};

/* Gives what follows "/TOKEN/" in the path, or NULL if the request is to be refused. */
const char *guard_admit(const struct request_head *head, const char *token);

/* Whether the other end of an accepted socket, Unix or TCP on 127.0.0.1, is this user's. */
bool guard_peer_is_owner(int fd);
