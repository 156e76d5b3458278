#include "input/tree.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    MAX_LINKS_FOLLOWED = 40, /* as Linux */
    MAX_DEVICE_MAJOR = (1 << 12) - 1,
    MAX_DEVICE_MINOR = (1 << 20) - 1,
};

/* For a directory that no entry describes. */
static const struct node_status implied_directory = {.mode = S_IFDIR | 0755};

static int compare_children(const void *a, const void *b) {
    return strcmp(((const struct child *)a)->name, ((const struct child *)b)->name);
}

static struct child *find_child(const struct node *directory, const char *name) {
    struct child **found =
        tfind(&(struct child){name, NULL}, &directory->children, compare_children);
    return found ? *found : NULL;
}

static struct node *new_node(struct tree *tree, const struct node_status *status) {
    struct node *node = memory_new(1, sizeof *node);
    node->index = tree->node_count++;
    node->status = *status;
    tree->nodes =
        memory_grow(tree->nodes, &tree->node_capacity, tree->node_count, sizeof(struct node *));
    tree->nodes[node->index] = node;
    return node;
}

static bool too_many(struct error *err) {
    return error_set(err, "there are more than the limit of %d entries", TREE_MAX_ENTRIES);
}

static bool set_child(struct tree *tree, struct node *directory, const char *name,
                      struct node *node, struct error *err) {
    if (++tree->entry_count > TREE_MAX_ENTRIES)
        return too_many(err);
    struct child *child = find_child(directory, name);
    if (!child) {
        size_t name_size = strlen(name) + 1;
        child = memory_new(1, sizeof *child + name_size);
        child->name = memcpy(child + 1, name, name_size);
        if (!tsearch(child, &directory->children, compare_children))
            abort();
    }
    child->node = node;
    if (S_ISDIR(node->status.mode))
        node->parent = directory;
    return true;
}

struct tree tree_new(void) {
    struct tree tree = {.spool = -1};
    tree.root = new_node(&tree, &implied_directory);
    tree.root->parent = tree.root;
    return tree;
}

void tree_free(struct tree *tree) {
    for (size_t i = 0; i < tree->node_count; i++) {
        struct node *node = tree->nodes[i];
        xattrs_free(&node->xattrs);
        tdestroy(node->children, free);
        free(node->content.path);
        free(node->target);
        free(node);
    }
    free(tree->nodes);
    if (tree->spool >= 0)
        close(tree->spool);
    *tree = (struct tree){.spool = -1};
}

/* A path being followed. */
struct walk {
    struct tree *tree;
    bool create;
    unsigned links_followed;
    struct node *directory;
    char name[NAME_MAX + 1]; /* the last component; empty if the path names `directory` itself */
};

static bool follow(struct walk *walk, const char *path, bool in_link, struct error *err);

/* Moves into the directory that walk->name leads to. */
static bool enter(struct walk *walk, struct error *err) {
    if (!walk->name[0])
        return true;
    const struct child *child = find_child(walk->directory, walk->name);
    struct node *node = child ? child->node : NULL;
    if (!node) {
        if (!walk->create)
            return error_set(err, "there is no %s", walk->name);
        node = new_node(walk->tree, &implied_directory);
        if (!set_child(walk->tree, walk->directory, walk->name, node, err))
            return false;
    }
    if (S_ISLNK(node->status.mode)) {
        if (++walk->links_followed > MAX_LINKS_FOLLOWED)
            return error_set(err, "its path has a loop of symbolic links");
        return follow(walk, node->target, true, err) && enter(walk, err);
    }
    if (!S_ISDIR(node->status.mode))
        return error_set(err, "its path goes through %s, which is not a directory", walk->name);
    walk->directory = node;
    walk->name[0] = '\0';
    return true;
}

static bool follow(struct walk *walk, const char *path, bool in_link, struct error *err) {
    if (path[0] == '/')
        walk->directory = walk->tree->root;
    walk->name[0] = '\0';
    for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
        size_t length = strcspn(path, "/");
        if (length > NAME_MAX)
            return error_set(err, "a name is longer than the limit of %d bytes", NAME_MAX);
        if (!enter(walk, err))
            return false;
        if (length == 2 && path[0] == '.' && path[1] == '.') {
            /* Real roots have links with too many of these, and Linux stops them at the top. */
            if (walk->directory == walk->tree->root && !in_link)
                return error_set(err, "its path climbs out of the root");
            walk->directory = walk->directory->parent;
        } else if (length != 1 || path[0] != '.') {
            memcpy(walk->name, path, length);
            walk->name[length] = '\0';
        }
        path += length;
    }
    return true;
}

static bool locate(struct walk *walk, struct tree *tree, const char *path, bool create,
                   struct error *err) {
    *walk = (struct walk){.tree = tree, .create = create, .directory = tree->root};
    if (strlen(path) >= PATH_MAX)
        return error_set(err, "its path is longer than the limit of %d bytes", PATH_MAX - 1);
    return follow(walk, path, false, err);
}

static struct node *node_at(const struct walk *walk) {
    if (!walk->name[0])
        return walk->directory;
    const struct child *child = find_child(walk->directory, walk->name);
    return child ? child->node : NULL;
}

static bool place(const struct walk *walk, struct node *node, struct error *err) {
    if (!walk->name[0])
        return error_set(err, "its path names a directory, but it is not one");
    return set_child(walk->tree, walk->directory, walk->name, node, err);
}

static bool check_entry(const struct node_status *status, const char *target, struct error *err) {
    switch (status->mode & S_IFMT) {
    case S_IFLNK:
        if (!target || !target[0] || strlen(target) >= PATH_MAX)
            return error_set(err, "a link's target must have 1 to %d bytes", PATH_MAX - 1);
        return true;
    case S_IFCHR:
    case S_IFBLK:
        if (major(status->device) > MAX_DEVICE_MAJOR || minor(status->device) > MAX_DEVICE_MINOR)
            return error_set(err, "its device number is too large for Linux");
        return true;
    case S_IFREG:
    case S_IFDIR:
    case S_IFIFO:
        return true;
    default:
        return error_set(err, "it is of an unknown type");
    }
}

bool tree_make(struct tree *tree, const struct node_status *status, const char *target,
               struct node **out, struct error *err) {
    if (!check_entry(status, target, err))
        return false;
    if (tree->node_count > TREE_MAX_ENTRIES)
        return too_many(err);
    *out = new_node(tree, status);
    if (S_ISLNK(status->mode)) {
        (*out)->target = memory_copy_string(target);
        (*out)->status.mode = S_IFLNK | ACCESSPERMS; /* other systems vary it; Linux cannot */
    }
    return true;
}

bool tree_put(struct tree *tree, const char *path, struct node **node, struct error *err) {
    struct walk walk;
    if (!locate(&walk, tree, path, true, err))
        return false;
    struct node *old = node_at(&walk);
    if (!old || !S_ISDIR(old->status.mode) || !S_ISDIR((*node)->status.mode))
        return place(&walk, *node, err);
    old->status = (*node)->status;
    xattrs_free(&old->xattrs);
    old->xattrs = (*node)->xattrs;
    (*node)->xattrs = (struct xattrs){0};
    *node = old;
    return true;
}

bool tree_add(struct tree *tree, const char *path, const struct node_status *status,
              const char *target, struct node **out, struct error *err) {
    return tree_make(tree, status, target, out, err) && tree_put(tree, path, out, err);
}

bool tree_link(struct tree *tree, const char *path, struct node *node, struct error *err) {
    if (S_ISDIR(node->status.mode))
        return error_set(err, "it is a hard link to a directory");
    struct walk walk;
    return locate(&walk, tree, path, true, err) && place(&walk, node, err);
}

bool tree_set_content(struct tree *tree, struct node *node, struct content content,
                      struct error *err) {
    free(node->content.path);
    node->content = content;
    if (content.size > TREE_MAX_BYTES - tree->byte_count)
        return error_set(err, "the files add up to more than the limit of %llu TiB",
                         TREE_MAX_BYTES >> 40);
    tree->byte_count += content.size;
    return true;
}

struct node *tree_find(struct tree *tree, const char *path) {
    struct walk walk;
    struct error ignored;
    return locate(&walk, tree, path, false, &ignored) ? node_at(&walk) : NULL;
}

struct node *tree_resolve(struct tree *tree, const char *path) {
    struct walk walk;
    struct error ignored;
    struct node *node = locate(&walk, tree, path, false, &ignored) ? node_at(&walk) : NULL;
    while (node && S_ISLNK(node->status.mode)) {
        if (++walk.links_followed > MAX_LINKS_FOLLOWED ||
            !follow(&walk, node->target, true, &ignored))
            return NULL;
        node = node_at(&walk);
    }
    return node;
}

void tree_remove(struct tree *tree, const char *path) {
    struct walk walk;
    struct error ignored;
    struct child *child =
        locate(&walk, tree, path, false, &ignored) ? find_child(walk.directory, walk.name) : NULL;
    if (!child)
        return;
    tdelete(child, &walk.directory->children, compare_children);
    free(child);
}

void tree_remove_children(struct tree *tree, const char *path) {
    struct node *directory = tree_find(tree, path);
    if (!directory)
        return;
    tdestroy(directory->children, free);
    directory->children = NULL;
}

struct child_list {
    struct child *items;
    size_t count;
    size_t capacity;
};

static void list_child(const void *slot, VISIT visit, void *context) {
    const struct child *child = *(struct child *const *)slot;
    const struct node_status *status = &child->node->status;
    /* Device 0:0 is an overlay's mark for "deleted". The guest's overlay would list it, but refuse
     * to open or remove it. */
    if ((visit != postorder && visit != leaf) || (S_ISCHR(status->mode) && status->device == 0))
        return;
    struct child_list *list = context;
    list->items = memory_grow(list->items, &list->capacity, list->count + 1, sizeof *child);
    list->items[list->count++] = *child;
}

struct child *tree_children(const struct node *directory, size_t *count) {
    struct child_list list = {0};
    twalk_r(directory->children, list_child, &list);
    *count = list.count;
    return list.items;
}
