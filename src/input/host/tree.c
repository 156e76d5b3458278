#include "input/host/tree.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t host_child_key(uint64_t directory, const char *name) {
    return XXH3_64bits_withSeed(name, strlen(name), directory);
}

bool host_is_name(const char *name) {
    return *name && strlen(name) <= NAME_MAX && !strchr(name, '/') && strcmp(name, ".") != 0 &&
           strcmp(name, "..") != 0;
}

char *host_child_path(const struct host_node *directory, const char *name) {
    return memory_format("%s/%s", directory && directory->parent ? directory->path : "", name);
}

struct host_node *host_tree_node(const struct host_tree *tree, uint64_t key) {
    uint64_t number = u64_map_get(&tree->node_numbers, key);
    return number ? tree->nodes[number - 1] : NULL;
}

/* What was read under one name of a file holds for the others. */
static uint64_t part_key(const struct host_node *node, uint64_t index) {
    return hash_number(node->group ? hash_number(node->group, 0) : node->status.key, index);
}

struct host_part *host_tree_part(const struct host_tree *tree, const struct host_node *node,
                                 uint64_t index) {
    uint64_t number = u64_map_get(&tree->part_numbers, part_key(node, index));
    return number ? tree->parts[number - 1] : NULL;
}

struct host_node *host_tree_add_node(struct host_tree *tree, struct host_node *directory,
                                     const char *name) {
    struct host_node *node = memory_new(1, sizeof *node);
    node->status.key = directory ? host_child_key(directory->status.key, name) : ABI_HOST_ROOT_KEY;
    node->path = host_child_path(directory, name);
    node->name = strrchr(node->path, '/') + 1;
    node->parent = directory;
    if (directory) {
        node->next_sibling = directory->first_child;
        directory->first_child = node;
    }
    tree->nodes = (struct host_node **)memory_grow((void *)tree->nodes, &tree->node_capacity,
                                                   tree->node_count + 1, sizeof(void *));
    tree->nodes[tree->node_count++] = node;
    *u64_map_at(&tree->node_numbers, node->status.key) = tree->node_count;
    return node;
}

struct host_part *host_tree_add_part(struct host_tree *tree, struct host_node *node,
                                     uint64_t index) {
    struct host_part *part = memory_new(1, sizeof *part);
    part->node = node;
    part->index = index;
    tree->parts = (struct host_part **)memory_grow((void *)tree->parts, &tree->part_capacity,
                                                   tree->part_count + 1, sizeof(void *));
    tree->parts[tree->part_count++] = part;
    *u64_map_at(&tree->part_numbers, part_key(node, index)) = tree->part_count;
    return part;
}

void host_tree_free(struct host_tree *tree) {
    for (size_t i = 0; i < tree->node_count; i++) {
        free(tree->nodes[i]->path);
        free(tree->nodes[i]->target);
        free(tree->nodes[i]);
    }
    for (size_t i = 0; i < tree->part_count; i++) {
        buffer_free(&tree->parts[i]->listing);
        free((void *)tree->parts[i]->entries);
        free(tree->parts[i]);
    }
    free((void *)tree->nodes);
    free((void *)tree->parts);
    u64_map_free(&tree->node_numbers);
    u64_map_free(&tree->part_numbers);
    *tree = (struct host_tree){0};
}

static bool is_in_pieces(const struct host_node *node) {
    return S_ISREG(node->status.mode) && node->status.size > HOST_MAX_WHOLE_SIZE;
}

uint64_t host_part_count(const struct host_node *node) {
    if (is_in_pieces(node))
        return (node->status.size - 1) / HOST_PIECE_SIZE + 1;
    return S_ISREG(node->status.mode) || S_ISDIR(node->status.mode);
}

uint64_t host_part_index(const struct host_node *node, uint64_t offset) {
    uint64_t last = node->status.size - 1;
    return is_in_pieces(node) ? (offset < last ? offset : last) / HOST_PIECE_SIZE : 0;
}

struct host_range host_part_range(const struct host_node *node, uint64_t index) {
    uint64_t offset = index * HOST_PIECE_SIZE;
    uint64_t left = node->status.size - offset;
    return (struct host_range){
        offset, is_in_pieces(node) && left > HOST_PIECE_SIZE ? HOST_PIECE_SIZE : left};
}

bool host_part_has_contents(const struct host_part *part) {
    return !part->error && S_ISREG(part->node->status.mode);
}

bool host_part_index_listing(struct host_part *part) {
    const char *listing = (const char *)part->listing.data;
    size_t capacity = 0;
    for (size_t at = 0; at < part->listing.size;) {
        const char *entry = listing + at;
        at += strlen(entry) + 1;
        if (at > part->listing.size ||
            !(*entry == DT_REG || *entry == DT_DIR || *entry == DT_LNK || *entry == DT_FIFO) ||
            !host_is_name(entry + 1) ||
            (part->entry_count && strcmp(part->entries[part->entry_count - 1] + 1, entry + 1) >= 0))
            return false;
        part->entries = (const char **)memory_grow((void *)part->entries, &capacity,
                                                   part->entry_count + 1, sizeof entry);
        part->entries[part->entry_count++] = entry;
    }
    return true;
}

static int compare_to_entry(const void *name, const void *entry) {
    return strcmp(name, *(const char *const *)entry + 1);
}

bool host_part_lists(const struct host_part *part, const char *name) {
    return part->entry_count > 0 && bsearch(name, (const void *)part->entries, part->entry_count,
                                            sizeof *part->entries, compare_to_entry);
}

bool host_is_dated(const struct host_node *directory) {
    return directory->date.tv_sec != ABI_HOST_UNDATED || directory->date.tv_nsec != 0;
}
