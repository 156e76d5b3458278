/* Holds an archive's contents until the image is written. An archive can be read only once and in
 * its own order, while an image has an order that does not depend on its source. */
#pragma once

#include "input/tree.h"

/* Gives `node` `size` bytes of zeros in the tree's spool, which is first made in `directory`. */
bool spool_reserve(struct tree *tree, struct node *node, uint64_t size, const char *directory,
                   struct error *err);
/* Fills a part of what was reserved. What is never filled takes no space. */
bool spool_write(const struct tree *tree, const struct node *node, uint64_t offset,
                 const void *data, size_t size, struct error *err);
