/* Reads the entries of a tar archive in the ustar, GNU or pax format. */
#pragma once

#include "input/archive/stream.h"
#include "input/oci/layer.h"

/* Whether these first bytes are a header of any but the oldest kind of tar. */
bool tar_has_magic(struct stream_bytes head);

/* Adds every entry, in order. Contents go to the tree's spool, in `spool_directory`. */
bool tar_add(struct tree *tree, struct stream *stream, const char *spool_directory,
             struct error *err);

/* Gathers the entries as a layer for `tree`. As its digest tells whether it is whole, a layer may
 * be empty, and may stop right after its last entry's data. */
bool tar_read_layer(struct layer *out, struct tree *tree, struct stream *stream,
                    const char *spool_directory, struct error *err);
