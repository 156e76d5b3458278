/* One layer of a container image: changes to the tree that the layers below it made.
 *
 * A whiteout hides only what is below, wherever it stands among the entries. So a layer is gathered
 * first, and applied when it is complete. */
#pragma once

#include "input/tree.h"

/* A zeroed one is empty. */
struct layer {
    struct layer_entry *entries;
    size_t count, capacity;
};

#define AUTO_LAYER CLEANUP(layer_free)

/* `node` is from tree_make(), and has no name yet. */
void layer_add(struct layer *layer, const char *path, struct node *node);
void layer_add_hard_link(struct layer *layer, const char *path, const char *first_name);
bool layer_apply(struct layer *layer, struct tree *tree, struct error *err);
void layer_free(struct layer *layer);
