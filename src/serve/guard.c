#include "serve/guard.h"

#include "base/memory.h"

#include <netinet/in.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Any port will do, since a tunnel may have another. A name that someone else's DNS could point
 * here will not. */
static bool is_local(const char *host) {
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        size_t length = strlen(names[i]);
        if (strncmp(host, names[i], length) != 0)
            continue;
        const char *rest = host + length;
        if (!*rest || (*rest == ':' && strspn(rest + 1, "0123456789") == strlen(rest + 1)))
            return true;
    }
    return false;
}

const char *guard_admit(const struct request_head *head, const char *token) {
    AUTO_FREE char *own_origin = memory_format("http://%s", head->host);
    size_t length = strlen(token);
    bool is_ours = strcmp(head->origin, own_origin) == 0 || (!*head->origin && !head->is_socket);
    bool has_token = strlen(head->path) >= length + 2 && head->path[0] == '/' &&
                     CRYPTO_memcmp(head->path + 1, token, length) == 0 &&
                     head->path[length + 1] == '/';
    return is_local(head->host) && is_ours && has_token ? head->path + length + 2 : NULL;
}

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

bool guard_peer_is_owner(int fd) {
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
