/* The guest's files, in memory but for the contents of regular files. Sources add entries in any
 * order and on top of one another; an image depends only on the tree that results.
 *
 * Paths are bytes, and start from the tree's root with or without a slash. Symbolic links among a
 * path's directories are followed as under chroot, so they never lead out. A last component is not
 * followed. Errors leave naming the entry to the caller. */
#pragma once

#include "input/content.h"
#include "input/xattrs.h"

enum { TREE_MAX_ENTRIES = 5000000 };
#define TREE_MAX_BYTES (8ULL << 40)

struct node_status {
    mode_t mode; /* type and permissions */
    uid_t uid;
    gid_t gid;
    struct timespec mtime;
    dev_t device; /* read only for a device */
};

/* An inode. Only a directory has exactly one name. */
struct node {
    size_t index; /* below the tree's node_count */
    struct node_status status;
    struct xattrs xattrs;
    struct content content; /* of a regular file */
    char *target;           /* of a symbolic link */
    struct node *parent;    /* of a directory; the root is its own */
    void *children;         /* of a directory */
};

struct tree {
    struct node *root;
    struct node **nodes; /* all that were ever added, replaced ones too */
    size_t node_count;
    size_t node_capacity;
    size_t entry_count;
    uint64_t byte_count;
    int spool; /* an unnamed file for contents that have no other, or -1 */
    uint64_t spool_size;
};

#define AUTO_TREE CLEANUP(tree_free)

struct tree tree_new(void);
void tree_free(struct tree *tree);

/* Puts a new node at `path`, in place of whatever was there, and makes any missing parents. A
 * directory in place of a directory keeps the children. `target` is for a symbolic link.
 * *out is borrowed, for the caller to add attributes and contents. */
bool tree_add(struct tree *tree, const char *path, const struct node_status *status,
              const char *target, struct node **out, struct error *err);
/* The same in two steps. The second may change *node to a directory that was there already. */
bool tree_make(struct tree *tree, const struct node_status *status, const char *target,
               struct node **out, struct error *err);
bool tree_put(struct tree *tree, const char *path, struct node **node, struct error *err);
/* Gives a node that is not a directory one more name. */
bool tree_link(struct tree *tree, const char *path, struct node *node, struct error *err);
/* Takes over `content`, even on failure. */
bool tree_set_content(struct tree *tree, struct node *node, struct content content,
                      struct error *err);
/* The result is borrowed, or NULL if there is nothing at `path`. */
struct node *tree_find(struct tree *tree, const char *path);
/* The same, but it follows a last component too. */
struct node *tree_resolve(struct tree *tree, const char *path);

/* Each does nothing if there is no such name, or no such directory. */
void tree_remove(struct tree *tree, const char *path);
void tree_remove_children(struct tree *tree, const char *path);

struct child {
    const char *name;
    struct node *node;
};

/* A directory's children, in the order of strcmp. The caller frees the array. */
struct child *tree_children(const struct node *directory, size_t *count);
