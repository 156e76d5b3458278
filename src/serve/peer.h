/* Every user of a machine can connect to its loopback. This tells who has. */
#pragma once

#include <stdbool.h>

/* Whether the other end of an accepted socket, Unix or TCP on 127.0.0.1, is this user's. */
bool peer_is_owner(int fd);
