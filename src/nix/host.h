/* Asking the host's Nix. Only plain text is read, as the shape of its JSON keeps changing.
 * "Paths" are store paths as Nix prints them, which need not be where the files are. */
#pragma once

#include "base/digest.h"
#include "nix/derivation.h"
#include "nix/release.h"

/* A zeroed one is empty, and stands for a store whose files are at their own paths. */
struct nix_host {
    char *root;                       /* what goes before a path in a chroot store, or NULL */
    char *shell;                      /* what builders get as /bin/sh, or NULL */
    struct string_list sandbox_paths; /* the others that every builder gets, as they are set */
    struct string_list caches;        /* its substituters */
    struct nix_release release;
};

#define AUTO_NIX_HOST CLEANUP(nix_host_free)

/* Reads Nix's settings and version. The caller releases *out, even after a failure. */
bool nix_host_open(struct nix_host *out, struct error *err);
void nix_host_free(struct nix_host *host);

/* Where the files of a path are. The caller frees it. */
char *nix_host_place(const struct nix_host *host, const char *path);

/* `words` name one installable, as for `nix build`. The caller frees *path, that of its .drv. */
bool nix_host_resolve(char **path, const struct string_list *words, struct error *err);
/* The caller releases *out, even after a failure. */
bool nix_host_read(struct derivation *out, const struct nix_host *host, const char *path,
                   struct error *err);

/* Has Nix build or fetch each "DRV" or "DRV!OUTPUT,...", and appends the outputs' paths. */
bool nix_host_realise(struct string_list *paths, const struct string_list *wanted,
                      struct error *err);
/* Sets the empty *closure to the paths and all that they refer to, in order of name. */
bool nix_host_closure(struct string_list *closure, const struct string_list *paths,
                      struct error *err);

/* Returns false if the store does not have the path. */
bool nix_host_hash(struct digest *hash, const char *path);
