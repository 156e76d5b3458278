#include "serve/peer.h"

#include "base/memory.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* The columns of /proc/net/tcp. */
enum { LOCAL = 1, REMOTE = 2, UID = 7, INODE = 9, COLUMNS, LINE_SIZE = 512 };

/* `prefix` is what comes before an IPv4 address in that table. */
static bool owner_is_listed(const char *table, const char *prefix, const struct sockaddr_in *theirs,
                            const struct sockaddr_in *ours) {
    AUTO_FREE char *local =
        memory_format("%s%08X:%04X", prefix, theirs->sin_addr.s_addr, ntohs(theirs->sin_port));
    AUTO_FREE char *remote =
        memory_format("%s%08X:%04X", prefix, ours->sin_addr.s_addr, ntohs(ours->sin_port));
    AUTO_FREE char *uid = memory_format("%u", geteuid());
    FILE *file = fopen(table, "re");
    bool found = false;
    for (char line[LINE_SIZE]; file && !found && fgets(line, sizeof line, file);) {
        const char *columns[COLUMNS];
        char *rest = line;
        for (size_t i = 0; i < COLUMNS; i++)
            columns[i] = strtok_r(rest, " \n", &rest) ?: "";
        /* A socket that has been closed has no inode, and is listed as root's. */
        found = strcmp(columns[LOCAL], local) == 0 && strcmp(columns[REMOTE], remote) == 0 &&
                strcmp(columns[UID], uid) == 0 && strcmp(columns[INODE], "0") != 0;
    }
    if (file)
        fclose(file);
    return found;
}

bool peer_is_owner(int fd) {
    struct sockaddr_in ours = {0};
    struct sockaddr_in theirs = {0};
    struct ucred user;
    if (getsockname(fd, (struct sockaddr *)&ours, &(socklen_t){sizeof ours}) != 0)
        return false;
    if (ours.sin_family == AF_UNIX)
        return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &user, &(socklen_t){sizeof user}) == 0 &&
               user.uid == geteuid();
    /* Java, and so many an editor, reaches IPv4 addresses through IPv6 sockets. */
    return getpeername(fd, (struct sockaddr *)&theirs, &(socklen_t){sizeof theirs}) == 0 &&
           (owner_is_listed("/proc/net/tcp", "", &theirs, &ours) ||
            owner_is_listed("/proc/net/tcp6", "0000000000000000FFFF0000", &theirs, &ours));
}
