#include "nix/release.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

/* The N of the first Nix 2.N that does each. */
enum { SAYS_VALID = 15, REFUSES_GETXATTR = 24, REFUSES_LISTXATTR = 35 };
/* Lix numbers its releases from 2.90, but is a fork of this one. */
enum { LIX_FORKED_FROM = 18 };
enum { DECIMAL = 10 };

/* Nix's number follows the brackets, which may hold another: "(Determinate Nix 3.8.2) 2.30.1". */
static long minor_of(const char *line) {
    static const char before_minor[] = ") 2.";
    if (strstr(line, "(Lix"))
        return LIX_FORKED_FROM;
    const char *at = strstr(line, before_minor);
    return at ? strtol(at + strlen(before_minor), NULL, DECIMAL) : 0;
}

struct nix_release nix_release_parse(const char *line) {
    long minor = minor_of(line);
    return (struct nix_release){.says_valid = minor >= SAYS_VALID,
                                .refuses_getxattr = minor >= REFUSES_GETXATTR,
                                .refuses_listxattr = minor >= REFUSES_LISTXATTR};
}

/* Nix's filter answers before the kernel can find that the descriptor is bad. */
struct nix_release nix_release_around_us(void) {
    struct nix_release release = {0};
    release.refuses_getxattr = fgetxattr(-1, "user.a", NULL, 0) < 0 && errno == ENOTSUP;
    release.refuses_listxattr = flistxattr(-1, NULL, 0) < 0 && errno == ENOTSUP;
    return release;
}
