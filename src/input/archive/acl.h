/* Turns the POSIX ACLs that `tar --acls` writes as text into the attributes that Linux keeps.
 *
 * The text may name users and groups without their numbers. Those are looked up in the tree's own
 * /etc/passwd and /etc/group, never the host's, so they wait until the tree is complete. */
#pragma once

#include "input/tree.h"

struct archive_entry;

/* A zeroed one is empty. */
struct acl_queue {
    struct queued_acl *items;
    size_t count;
    size_t capacity;
};

/* Notes the ACLs of `entry`, which `node` was made from, in place of any noted for it before. */
void acl_queue_add(struct acl_queue *queue, struct node *node, struct archive_entry *entry);
bool acl_queue_apply(const struct acl_queue *queue, struct tree *tree, struct error *err);
void acl_queue_free(struct acl_queue *queue);
