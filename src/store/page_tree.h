/* A sparse array of pages under one digest. Each node is itself a stored page, holding its
 * children's digests, so trees share whatever they have in common and none depends on another.
 * A digest of all zeros stands for a page, or a whole subtree, of zeros. */
#pragma once

#include "base/u64_map.h"
#include "store/pages.h"

enum { PAGE_TREE_FAN_OUT = STORED_PAGE_SIZE / DIGEST_SIZE, PAGE_TREE_LEVELS = 4 };

/* The digest that a tree has for this page. */
struct digest page_tree_id(const uint8_t *page);
bool page_tree_id_is_zero(const struct digest *id);

/* A tree being changed, in memory. A zeroed one is all zeros. */
struct page_tree {
    struct page_node *top;
    struct digest root;
};

#define AUTO_PAGE_TREE CLEANUP(page_tree_free)

void page_tree_set(struct page_tree *tree, uint64_t index, const struct digest *id);
/* Brings tree->root up to date, and puts the nodes that have changed, unless `pages` is NULL. */
bool page_tree_flush(struct page_tree *tree, struct page_store *pages, struct error *err);
void page_tree_free(struct page_tree *tree);

/* Gets every page that is not all zeros, in rising order, each node before its children. `level`
 * is 0 for a page of the array, whose index is given; a node gives its first page's. */
struct page_visitor {
    bool (*visit)(void *context, unsigned level, uint64_t index, const struct digest *id,
                  struct error *err);
    void *context;
    /* If not NULL, nodes that earlier walks with this map have been through are passed over. */
    struct u64_map *walked;
};

bool page_tree_walk(struct page_store *pages, const struct digest *root,
                    const struct page_visitor *visitor, struct error *err);

/* Reads one page of the array into `page`. */
bool page_tree_read(struct page_store *pages, const struct digest *root, uint64_t index,
                    uint8_t *page, struct error *err);
