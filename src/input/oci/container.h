/* Reads a saved container image: its files, and its settings for running them. */
#pragma once

#include "base/text.h"
#include "input/oci/bundle.h"

struct container_request {
    const char *name; /* which of several images; may be NULL */
    const char *spool_directory;
    struct progress *progress;
};

/* Applies the image's layers to the empty `tree`, checking every digest. The caller frees
 * *settings, which is for container_settings_parse(). */
bool container_add(struct tree *tree, char **settings, const struct bundle *bundle,
                   const struct container_request *request, struct error *err);

/* A zeroed one says nothing. */
struct container_settings {
    struct string_list environment; /* each is NAME=VALUE */
    struct string_list entrypoint, command;
    char *user, *directory; /* or NULL */
};

#define AUTO_CONTAINER_SETTINGS CLEANUP(container_settings_free)

bool container_settings_parse(struct container_settings *out, const char *text, struct error *err);
void container_settings_free(struct container_settings *settings);
