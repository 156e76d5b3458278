/* Parses a .drv file, which says how to build something. Unlike Nix's JSON, its form does not
 * change from one release of Nix to the next. */
#pragma once

#include "base/error.h"
#include "base/text.h"

enum { DERIVATION_MAX_SIZE = 64 << 20 };

struct derivation_output {
    char *name;
    char *path;             /* empty if it is known only after building */
    char *hash_kind, *hash; /* empty unless it is addressed by its contents */
};

struct derivation_input {
    char *path;                 /* of another .drv */
    struct string_list outputs; /* the names of those that are wanted */
};

/* A zeroed one is empty. Once parsed it has an output, and every path in it that is not empty is
 * absolute. */
struct derivation {
    struct derivation_output *outputs;
    size_t output_count;
    struct derivation_input *inputs;
    size_t input_count;
    struct string_list sources;
    char *system, *builder;
    struct string_list arguments;
    struct string_list names, values; /* its variables; the two have the same length */
};

#define AUTO_DERIVATION CLEANUP(derivation_free)

/* The caller releases *out, even after a failure. */
bool derivation_parse(struct derivation *out, const uint8_t *text, size_t size, struct error *err);
void derivation_free(struct derivation *derivation);

/* Each result is borrowed, or NULL if there is none of that name. */
const char *derivation_variable(const struct derivation *derivation, const char *name);
const struct derivation_output *derivation_output(const struct derivation *derivation,
                                                  const char *name);
