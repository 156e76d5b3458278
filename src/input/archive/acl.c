#include "input/archive/acl.h"

#include <archive_entry.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ACCOUNTS_SIZE = 16 << 20, GROUP_MODE_SHIFT = 3 };

struct queued_acl {
    struct node *node;
    struct archive_entry *entry; /* NULL if it had none */
};

static const struct {
    int archive;
    uint16_t kernel;
} tags[] = {
    {ARCHIVE_ENTRY_ACL_USER_OBJ, ACL_USER_OBJ},   {ARCHIVE_ENTRY_ACL_USER, ACL_USER},
    {ARCHIVE_ENTRY_ACL_GROUP_OBJ, ACL_GROUP_OBJ}, {ARCHIVE_ENTRY_ACL_GROUP, ACL_GROUP},
    {ARCHIVE_ENTRY_ACL_MASK, ACL_MASK},           {ARCHIVE_ENTRY_ACL_OTHER, ACL_OTHER},
};

/* The tree's /etc/passwd or /etc/group, read when first needed. */
struct accounts {
    const char *path;
    struct buffer text;
};

struct resolver {
    struct tree *tree;
    struct accounts users;
    struct accounts groups;
};

void acl_queue_add(struct acl_queue *queue, struct node *node, struct archive_entry *entry) {
    bool has_acl = archive_entry_acl_types(entry) & ARCHIVE_ENTRY_ACL_TYPE_POSIX1E;
    /* Only a directory keeps its node when a later entry replaces it. */
    if (!has_acl && (queue->count == 0 || !S_ISDIR(node->status.mode)))
        return;
    queue->items =
        memory_grow(queue->items, &queue->capacity, queue->count + 1, sizeof *queue->items);
    queue->items[queue->count++] =
        (struct queued_acl){node, has_acl ? archive_entry_clone(entry) : NULL};
}

static bool load_accounts(struct tree *tree, struct accounts *accounts, struct error *err) {
    if (accounts->text.data)
        return true;
    buffer_append(&accounts->text, "\n", 1);
    const struct node *node = tree_find(tree, accounts->path);
    if (!node || node->content.size == 0 || node->content.size > MAX_ACCOUNTS_SIZE)
        return true;
    AUTO_CONTENT_READER struct content_reader reader = {0};
    size_t size = node->content.size;
    return content_open(&reader, &node->content, tree->spool, err) &&
           content_read(&reader, 0, buffer_extend(&accounts->text, size), size, err);
}

/* Both files have lines that start NAME:PASSWORD:NUMBER. */
static bool find_account(struct tree *tree, struct accounts *accounts, const char *name,
                         uint32_t *id, struct error *err) {
    if (!load_accounts(tree, accounts, err))
        return false;
    AUTO_FREE char *start = memory_format("\n%s:", name);
    const char *line = strstr((const char *)accounts->text.data, start);
    const char *colon = line ? strpbrk(line + strlen(start), ":\n") : NULL;
    char *end = NULL;
    if (colon && *colon == ':')
        *id = (uint32_t)strtoul(colon + 1, &end, 10);
    if (end && end != colon + 1)
        return true;
    error_set(err, "its ACL names %s, who is not in the root's %s", name, accounts->path);
    return error_hint(err, "make the tar with --xattrs, which stores ACLs by number");
}

static int compare_rules(const void *left, const void *right) {
    const struct posix_acl_xattr_entry *a = left;
    const struct posix_acl_xattr_entry *b = right;
    if (a->e_tag != b->e_tag)
        return a->e_tag - b->e_tag;
    return (a->e_id > b->e_id) - (a->e_id < b->e_id);
}

static bool apply(struct resolver *resolver, const struct queued_acl *item, int type,
                  const char *attribute, struct error *err) {
    if (archive_entry_acl_reset(item->entry, type) == 0)
        return true;
    AUTO_BUFFER struct buffer value = {0};
    struct posix_acl_xattr_header header = {POSIX_ACL_XATTR_VERSION};
    buffer_append(&value, &header, sizeof header);
    bool is_stored = xattrs_has(&item->node->xattrs, attribute);

    int found_type, permissions, tag, id;
    const char *name = NULL;
    while (archive_entry_acl_next(item->entry, type, &found_type, &permissions, &tag, &id, &name) ==
           0) {
        struct posix_acl_xattr_entry rule = {.e_perm = (uint16_t)permissions, .e_id = (uint32_t)id};
        for (size_t i = 0; i < ARRAY_LENGTH(tags); i++)
            if (tags[i].archive == tag)
                rule.e_tag = tags[i].kernel;
        if (rule.e_tag != ACL_USER && rule.e_tag != ACL_GROUP)
            rule.e_id = (uint32_t)ACL_UNDEFINED_ID;
        else if (id == ACL_UNDEFINED_ID && !is_stored &&
                 !find_account(resolver->tree,
                               rule.e_tag == ACL_USER ? &resolver->users : &resolver->groups,
                               name ? name : "", &rule.e_id, err))
            return false;
        /* libarchive puts the owning group's rights in the mode, where Linux shows the mask. */
        if (rule.e_tag == ACL_MASK && type == ARCHIVE_ENTRY_ACL_TYPE_ACCESS) {
            mode_t *mode = &item->node->status.mode;
            *mode = (*mode & ~S_IRWXG) | ((rule.e_perm << GROUP_MODE_SHIFT) & S_IRWXG);
        }
        buffer_append(&value, &rule, sizeof rule);
    }
    size_t rule_size = sizeof(struct posix_acl_xattr_entry);
    qsort(value.data + sizeof header, (value.size - sizeof header) / rule_size, rule_size,
          compare_rules);
    return is_stored || xattrs_set(&item->node->xattrs, attribute, value.data, value.size, err);
}

bool acl_queue_apply(const struct acl_queue *queue, struct tree *tree, struct error *err) {
    struct resolver resolver = {tree, {.path = "/etc/passwd"}, {.path = "/etc/group"}};
    AUTO_FREE bool *done = memory_new(tree->node_count, sizeof *done);
    bool ok = true;
    for (size_t i = queue->count; ok && i-- > 0;) {
        const struct queued_acl *item = &queue->items[i];
        if (item->entry && !done[item->node->index])
            ok = (apply(&resolver, item, ARCHIVE_ENTRY_ACL_TYPE_ACCESS, XATTR_ACCESS_ACL, err) &&
                  apply(&resolver, item, ARCHIVE_ENTRY_ACL_TYPE_DEFAULT, XATTR_DEFAULT_ACL, err)) ||
                 error_wrap(err, "entry %s", archive_entry_pathname(item->entry));
        done[item->node->index] = true;
    }
    buffer_free(&resolver.users.text);
    buffer_free(&resolver.groups.text);
    return ok;
}

void acl_queue_free(struct acl_queue *queue) {
    for (size_t i = 0; i < queue->count; i++)
        archive_entry_free(queue->items[i].entry);
    free(queue->items);
    *queue = (struct acl_queue){0};
}
