#include "serve/guard.h"

#include "base/memory.h"

#include <openssl/crypto.h>
#include <string.h>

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
