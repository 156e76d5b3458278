#include "store/page_tree.h"

#include <stdlib.h>
#include <string.h>

enum { LEVEL_BITS = 7 };
_Static_assert(1 << LEVEL_BITS == PAGE_TREE_FAN_OUT, "a level takes this many bits of an index");

struct page_node {
    struct digest ids[PAGE_TREE_FAN_OUT];
    bool changed;
    struct page_node *children[]; /* PAGE_TREE_FAN_OUT of them, above level 1 */
};

static bool is_zeros(const uint8_t *bytes, size_t size) {
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

struct digest page_tree_id(const uint8_t *page) {
    return is_zeros(page, STORED_PAGE_SIZE) ? (struct digest){0}
                                            : digest_of(page, STORED_PAGE_SIZE);
}

bool page_tree_id_is_zero(const struct digest *id) {
    return is_zeros(id->bytes, sizeof id->bytes);
}

static size_t child_count(unsigned level) {
    return level > 1 ? PAGE_TREE_FAN_OUT : 0;
}

void page_tree_set(struct page_tree *tree, uint64_t index, const struct digest *id) {
    struct page_node **node = &tree->top;
    for (unsigned level = PAGE_TREE_LEVELS;; level--) {
        size_t slot = (index >> (level - 1) * LEVEL_BITS) % PAGE_TREE_FAN_OUT;
        if (!*node)
            *node = memory_new(1, sizeof **node + child_count(level) * sizeof(void *));
        (*node)->changed = true;
        if (level == 1) {
            (*node)->ids[slot] = *id;
            return;
        }
        node = &(*node)->children[slot];
    }
}

static bool flush_node(struct page_node *node, unsigned level, struct page_store *pages,
                       struct digest *id, struct error *err) {
    if (!node || !node->changed)
        return true;
    for (size_t i = 0; i < child_count(level); i++)
        if (!flush_node(node->children[i], level - 1, pages, &node->ids[i], err))
            return false;
    node->changed = false;
    const uint8_t *page = (const uint8_t *)node->ids;
    *id = page_tree_id(page);
    return !pages || page_tree_id_is_zero(id) || page_store_put(pages, id, page, err);
}

bool page_tree_flush(struct page_tree *tree, struct page_store *pages, struct error *err) {
    return flush_node(tree->top, PAGE_TREE_LEVELS, pages, &tree->root, err);
}

static void free_node(struct page_node *node, unsigned level) {
    for (size_t i = 0; node && i < child_count(level); i++)
        free_node(node->children[i], level - 1);
    free(node);
}

void page_tree_free(struct page_tree *tree) {
    free_node(tree->top, PAGE_TREE_LEVELS);
    *tree = (struct page_tree){0};
}

static bool walk(struct page_store *pages, const struct digest *id, unsigned level, uint64_t index,
                 const struct page_visitor *visitor, struct error *err) {
    if (page_tree_id_is_zero(id))
        return true;
    if (level == 0)
        return visitor->visit(visitor->context, level, index, id, err);
    uint64_t key = hash_bytes(level, id, sizeof *id);
    if (visitor->walked && u64_map_get(visitor->walked, key))
        return true;
    struct digest children[PAGE_TREE_FAN_OUT];
    if (!visitor->visit(visitor->context, level, index, id, err) ||
        !page_store_get(pages, id, (uint8_t *)children, err))
        return false;
    for (uint64_t i = 0; i < PAGE_TREE_FAN_OUT; i++)
        if (!walk(pages, &children[i], level - 1, index + (i << (level - 1) * LEVEL_BITS), visitor,
                  err))
            return false;
    if (visitor->walked)
        *u64_map_at(visitor->walked, key) = 1;
    return true;
}

bool page_tree_walk(struct page_store *pages, const struct digest *root,
                    const struct page_visitor *visitor, struct error *err) {
    return walk(pages, root, PAGE_TREE_LEVELS, 0, visitor, err);
}

bool page_tree_read(struct page_store *pages, const struct digest *root, uint64_t index,
                    uint8_t *page, struct error *err) {
    struct digest id = index >> PAGE_TREE_LEVELS * LEVEL_BITS ? (struct digest){0} : *root;
    for (unsigned level = PAGE_TREE_LEVELS; !page_tree_id_is_zero(&id); level--) {
        if (!page_store_get(pages, &id, page, err))
            return false;
        if (level == 0)
            return true;
        size_t slot = (index >> (level - 1) * LEVEL_BITS) % PAGE_TREE_FAN_OUT;
        memcpy(&id, page + slot * sizeof id, sizeof id);
    }
    memset(page, 0, STORED_PAGE_SIZE);
    return true;
}
