/* Reads the list of images in a bundle, from Docker's manifest.json or an OCI index. */
#pragma once

#include "base/text.h"
#include "input/oci/bundle.h"

#define CATALOG_DOCKER_FILE "manifest.json"
#define CATALOG_OCI_FILE "index.json"

struct listed_image {
    struct string_list names;
    char *platform;               /* "OS/ARCHITECTURE[/VARIANT]" */
    json_t *config;               /* NULL if there is a problem */
    struct digest id;             /* of the config */
    struct string_list other_ids; /* in hex: of its manifest, and each index that leads there */
    struct string_list layers;    /* files of the bundle, the lowest first */
    bool is_second_choice;        /* from the index of an archive that has Docker's list too */
    struct error *problem;        /* why it cannot be used, which matters only if it is chosen */
};

/* A zeroed one is empty. */
struct catalog {
    struct listed_image *images;
    size_t count, capacity;
};

#define AUTO_CATALOG CLEANUP(catalog_free)

/* Whether the files are a saved image, as opposed to a root that happens to have such names. */
bool catalog_is_present(const struct bundle *bundle);
/* Leaves out what is not an image, such as attestations and signatures. */
bool catalog_read(struct catalog *out, const struct bundle *bundle, struct error *err);
void catalog_free(struct catalog *catalog);

/* Finds the image for linux/amd64 that `name` means, or with NULL the only one. *out is borrowed.
 */
bool catalog_choose(const struct listed_image **out, const struct catalog *catalog,
                    const char *name, struct error *err);
