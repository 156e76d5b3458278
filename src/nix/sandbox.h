/* Makes an image of the files that a builder sees. Owners, modes and times are the same on every
 * host, so the image depends only on what the files hold. */
#pragma once

#include "input/root.h"
#include "input/scan.h"
#include "nix/host.h"

#define SANDBOX_USER "1000:100"

/* A zeroed one is empty. */
struct sandbox {
    char *store;              /* the directory that the paths are in */
    struct string_list paths; /* store paths */
    char *shell;              /* the host's file for /bin/sh */
    /* For the build directory: a name and a text for each file. */
    struct string_list file_names, file_texts;
    struct string_list output_names, output_paths;
    struct nix_release release; /* whose system calls are refused */
};

#define AUTO_SANDBOX CLEANUP(sandbox_free)

void sandbox_add_file(struct sandbox *sandbox, const char *name, const char *text);
void sandbox_free(struct sandbox *sandbox);

/* As scan_source(), but a store path that is a link is not followed. */
bool sandbox_scan_path(struct scan *out, const struct nix_host *host, const char *path,
                       const char *home, struct error *err);

/* Finds or makes the image, as root_prepare() does. The caller owns *out. */
bool sandbox_pack(struct root_image *out, const char *home, const struct nix_host *host,
                  const struct sandbox *sandbox, struct progress_listener progress,
                  struct error *err);
