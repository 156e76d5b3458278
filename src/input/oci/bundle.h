/* Gives access to the files of a saved container image, whether that is an archive or a
 * directory. */
#pragma once

#include "input/progress.h"
#include "input/tree.h"

#include <jansson.h>

/* Both are borrowed. */
struct bundle {
    struct tree *tree;
    const char *directory; /* on the host, or NULL for an archive. Its links may lead anywhere. */
};

#define AUTO_CONTENT CLEANUP(content_free)

bool bundle_has(const struct bundle *bundle, const char *name);
/* Follows symbolic links. The caller owns *out. */
bool bundle_find(struct content *out, const struct bundle *bundle, const char *name,
                 struct error *err);

/* The name of the file with a descriptor's digest. The caller frees *out. */
bool bundle_name_blob(char **out, const struct bundle *bundle, const json_t *descriptor,
                      struct error *err);
/* Reads "sha256:HEX". `text` may be NULL. */
bool bundle_parse_digest(struct digest *out, const char *text, struct error *err);

/* Hashes the file, and fails if its name promises another digest. */
bool bundle_verify(struct digest *out, const struct content_reader *reader, const char *name,
                   struct progress *progress, struct error *err);

/* Verifies the file too. The caller owns *out. */
bool bundle_read_json(json_t **out, struct digest *digest, const struct bundle *bundle,
                      const char *name, struct error *err);

/* The text of a member, or "" if `object` is none or has no such text. */
const char *bundle_text(const json_t *object, const char *key);
