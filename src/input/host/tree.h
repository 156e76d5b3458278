/* An in-memory record of the host's files: what is at each path that was looked up, and the parts
 * that were read. An entry is never changed or removed. */
#pragma once

#include "base/buffer.h"
#include "base/digest.h"
#include "base/u64_map.h"
#include "guest/abi.h"

#include <time.h>

/* A file up to the first size is one part. Of a larger one only the pieces that are read are. */
#define HOST_MAX_WHOLE_SIZE (256ULL << 20)
#define HOST_PIECE_SIZE (4ULL << 20)

enum {
    HOST_MAX_NODES = 5000000,
    HOST_MAX_ERRNO = 511,
    /* In place of an errno: the run was imported, and this was not among its answers. */
    HOST_NOT_RECORDED,
};

struct host_pin;

struct host_node {
    struct abi_host_status status; /* only the key, if there is an error */
    struct timespec date; /* a directory's, which `status` leaves out; or ABI_HOST_UNDATED */
    int error;            /* ENOENT if nothing is there */
    uint64_t group;       /* the same for all names of a file with several, or else 0 */
    char *target;         /* of a symbolic link */
    char *path;
    const char *name; /* the end of the path; empty for the root */
    struct host_node *parent, *first_child, *next_sibling;
    bool is_recorded; /* it came from an inventory */

    /* For the view. */
    struct host_pin *pin; /* NULL until this process has looked at the host for it */
    bool reported;
};

/* A regular file's bytes, or a piece of them, or a directory's listing. */
struct host_part {
    struct host_node *node;
    uint64_t index;
    int error; /* a listing that is HOST_NOT_RECORDED still has the names that are known */
    struct digest digest;
    /* For each name, in byte order: its DT_* as one byte, the name, and a NUL. */
    struct buffer listing;
    const char **entries; /* point into the listing */
    size_t entry_count;

    /* For the view. */
    bool checked, reported;
};

/* A zeroed one is empty. Nodes and parts stay where they are, and are in the order they came. */
struct host_tree {
    struct host_node **nodes;
    size_t node_count, node_capacity;
    struct host_part **parts;
    size_t part_count, part_capacity;
    struct u64_map node_numbers, part_numbers;
};

#define AUTO_HOST_TREE CLEANUP(host_tree_free)

/* It follows from the path alone. Guests have seen these, so they can never be made otherwise. */
uint64_t host_child_key(uint64_t directory, const char *name);
bool host_is_name(const char *name);
/* The caller frees the result. */
char *host_child_path(const struct host_node *directory, const char *name);

/* NULL if there is none. */
struct host_node *host_tree_node(const struct host_tree *tree, uint64_t key);
struct host_part *host_tree_part(const struct host_tree *tree, const struct host_node *node,
                                 uint64_t index);

/* Each is for one that is not there yet. The root has no directory and an empty name. */
struct host_node *host_tree_add_node(struct host_tree *tree, struct host_node *directory,
                                     const char *name);
struct host_part *host_tree_add_part(struct host_tree *tree, struct host_node *node,
                                     uint64_t index);
/* Leaves the pins to whoever made them. */
void host_tree_free(struct host_tree *tree);

struct host_range {
    uint64_t offset, size;
};

bool host_is_dated(const struct host_node *directory);

uint64_t host_part_count(const struct host_node *node);
/* An offset past the end belongs to the last part. */
uint64_t host_part_index(const struct host_node *node, uint64_t offset);
struct host_range host_part_range(const struct host_node *node, uint64_t index);
bool host_part_has_contents(const struct host_part *part);

/* Fills in the entries, unless the listing is malformed. */
bool host_part_index_listing(struct host_part *part);
bool host_part_lists(const struct host_part *part, const char *name);
