/* Encodes a directory's entries for an erofs image. */
#pragma once

#include "input/tree.h"

/* Appends the entries of `directory` to the empty *out. `numbers` gives each node's inode number by
 * its index; the size of the result does not depend on them. */
void erofs_encode_directory(const struct node *directory, const uint64_t *numbers,
                            struct buffer *out);
