/* Writes and reads inventories. An inventory is a blob that records what one run learned about the
 * host's files. The same answers give the same bytes, in whatever order they were asked for.
 * docs/internals/formats.md has the layout. */
#pragma once

#include "input/host/tree.h"
#include "store/store.h"

#define INVENTORY_NAME "list of host files"
#define INVENTORY_MAX_SIZE (1ULL << 30)

enum { INVENTORY_VERSION = 1 };

/* Snapshots hold these as they are. */
struct host_question {
    uint64_t key;
    uint64_t part; /* 0 for the look at it, or else one more than the index of a part */
};

/* In place of a part, asks for a directory's date. */
#define HOST_QUESTION_DATE UINT64_MAX

/* The tree has an answer to each question. None comes twice, and every file and directory that one
 * needs has been looked at by another. */
void inventory_format(const struct host_tree *tree, const struct host_question *questions,
                      size_t count, struct buffer *out);

/* Each fills an empty tree, in the order of paths. The caller frees it even after a failure. */
bool inventory_parse(struct host_tree *out, const uint8_t *data, size_t size, struct error *err);
bool inventory_load(struct host_tree *out, const struct store *store, const struct digest *digest,
                    struct error *err);
