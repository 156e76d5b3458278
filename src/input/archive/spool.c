#include "input/archive/spool.h"

#include "base/file.h"

#include <unistd.h>

bool spool_reserve(struct tree *tree, struct node *node, uint64_t size, const char *directory,
                   struct error *err) {
    struct content content = {.size = size, .spool_offset = tree->spool_size};
    if ((tree->spool < 0 && !file_open_temporary(&tree->spool, directory, err)) ||
        !tree_set_content(tree, node, content, err))
        return false;
    tree->spool_size += size;
    /* On ext4, truncating to nothing would have the whole spool flushed when it is closed. */
    return size == 0 || ftruncate(tree->spool, (off_t)tree->spool_size) == 0 ||
           error_errno(err, "cannot write its contents");
}

bool spool_write(const struct tree *tree, const struct node *node, uint64_t offset,
                 const void *data, size_t size, struct error *err) {
    if (offset > node->content.size || size > node->content.size - offset)
        return error_set(err, "it has more data than its size allows");
    if (lseek(tree->spool, (off_t)(node->content.spool_offset + offset), SEEK_SET) < 0)
        return error_errno(err, "cannot write its contents");
    return file_write_fd(tree->spool, "its contents", data, size, err);
}
