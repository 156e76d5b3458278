#include "cli/common/listen.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static bool bind_path(struct listen_socket *out, const char *path, struct error *err) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof name.sun_path)
        return error_set(err, "cannot listen on %s: a socket's path has at most %zu bytes", path,
                         sizeof name.sun_path - 1);
    memcpy(name.sun_path, path, strlen(path));
    out->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (out->fd < 0 || fchmod(out->fd, S_IRUSR | S_IWUSR) != 0 ||
        bind(out->fd, (struct sockaddr *)&name, sizeof name) != 0)
        return error_errno(err, "cannot listen on %s", path);
    out->address = memory_copy_string(path);
    return true;
}

static bool bind_port(struct listen_socket *out, uint16_t port, struct error *err) {
    struct sockaddr_in name = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    socklen_t size = sizeof name;
    int on = 1;
    out->fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (out->fd < 0 || setsockopt(out->fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        setsockopt(out->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        bind(out->fd, (struct sockaddr *)&name, size) != 0 ||
        getsockname(out->fd, (struct sockaddr *)&name, &size) != 0) {
        error_errno(err, "cannot listen on port %u", port);
        return error_hint(err, "give port 0 to use any free port");
    }
    out->port = ntohs(name.sin_port);
    out->address = memory_format("127.0.0.1:%u", out->port);
    return true;
}

static bool bind_address(struct listen_socket *out, const char *address, struct error *err) {
    const char *colon = strrchr(address, ':');
    uint64_t port = 0;
    bool has_port = text_parse_number(colon ? colon + 1 : address, &port);
    if (strchr(address, '/') || (!colon && !has_port && *address))
        return bind_path(out, address, err);
    if (!has_port || port > UINT16_MAX)
        return error_set(err, "'%s' is neither a port nor the path of a socket", address);
    AUTO_FREE char *host = memory_format("%.*s", colon ? (int)(colon - address) : 0, address);
    if (!*host || strcmp(host, "localhost") == 0 || strcmp(host, "127.0.0.1") == 0)
        return bind_port(out, (uint16_t)port, err);
    error_set(err, "cannot listen on %s: only this machine's loopback, 127.0.0.1, is served", host);
    return error_hint(err, "to reach it from another machine, forward the port with ssh -L");
}

bool listen_open(struct listen_socket *out, const char *address, struct error *err) {
    *out = (struct listen_socket){0};
    return bind_address(out, address, err) &&
           (listen(out->fd, SOMAXCONN) == 0 || error_errno(err, "cannot listen on %s", address));
}

void listen_close(struct listen_socket *listener) {
    if (listener->address && !listener->port)
        unlink(listener->address);
    if (listener->fd > 0)
        close(listener->fd);
    free(listener->address);
    *listener = (struct listen_socket){0};
}
