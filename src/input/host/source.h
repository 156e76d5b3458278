/* Looks up the host's files and adds the results to a host tree. New results are kept consistent
 * with those already in the tree, even if the host has changed since. */
#pragma once

#include "input/host/pin.h"

/* The caller fills in the first four fields and zeroes the rest. The home is written to only once
 * there is a question. */
struct host_source {
    struct host_tree *tree;
    const struct store *store;
    uint64_t epoch; /* the run's */
    bool backdates; /* files that are newer */
    struct host_disk disk;
    struct host_pins pins;
};

/* Accepts a zeroed one. */
void host_source_close(struct host_source *source);

/* These add a node or part that the tree lacks, or after a failure nothing. `is_unlisted` says that
 * the tree has the directory's listing, without this name. */
bool host_source_look(struct host_source *source, struct host_node *directory, const char *name,
                      bool is_unlisted, struct host_node **out, struct error *err);
bool host_source_read(struct host_source *source, struct host_node *node, uint64_t index,
                      struct host_part **out, struct error *err);

/* Gives an undated directory the date that it had when it was first seen here. Without a source, or
 * if the host has no such date, it gets a fixed one. */
bool host_source_date(struct host_source *source, struct host_node *directory, struct error *err);

/* Adds the part as HOST_NOT_RECORDED, for when the host may not be asked. */
struct host_part *host_source_make_do(struct host_tree *tree, struct host_node *node,
                                      uint64_t index);
