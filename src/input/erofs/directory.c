#include "input/erofs/directory.h"

#include "input/erofs/format.h"

#include <string.h>

/* An entry's type is its place here. */
static const mode_t entry_types[] = {0,       S_IFREG, S_IFDIR,  S_IFCHR,
                                     S_IFBLK, S_IFIFO, S_IFSOCK, S_IFLNK};

static uint8_t entry_type(mode_t mode) {
    for (size_t type = 1; type < ARRAY_LENGTH(entry_types); type++)
        if (entry_types[type] == (mode & S_IFMT))
            return (uint8_t)type;
    return 0;
}

/* Linux searches by halves, so even "." and ".." must be in their place. `entries` has room. */
static void insert_sorted(struct child *entries, size_t *count, struct child entry) {
    size_t at = 0;
    while (at < *count && strcmp(entries[at].name, entry.name) < 0)
        at++;
    memmove(&entries[at + 1], &entries[at], ((*count)++ - at) * sizeof entry);
    entries[at] = entry;
}

static size_t count_fitting(const struct child *entries, size_t count) {
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        used += sizeof(struct erofs_dirent) + strlen(entries[i].name);
        if (used > EROFS_BLOCK_SIZE)
            return i;
    }
    return count;
}

static void encode_block(const struct child *entries, size_t count, const uint64_t *numbers,
                         struct buffer *out) {
    size_t name_offset = count * sizeof(struct erofs_dirent);
    for (size_t i = 0; i < count; i++) {
        struct erofs_dirent entry = {
            .inode = numbers[entries[i].node->index],
            .name_offset = (uint16_t)name_offset,
            .type = entry_type(entries[i].node->status.mode),
        };
        buffer_append(out, &entry, sizeof entry);
        name_offset += strlen(entries[i].name);
    }
    for (size_t i = 0; i < count; i++)
        buffer_append(out, entries[i].name, strlen(entries[i].name));
}

void erofs_encode_directory(const struct node *directory, const uint64_t *numbers,
                            struct buffer *out) {
    size_t count = 0;
    AUTO_FREE struct child *entries = tree_children(directory, &count);
    entries = memory_resize(entries, count + 2, sizeof *entries);
    insert_sorted(entries, &count, (struct child){".", (struct node *)directory});
    insert_sorted(entries, &count, (struct child){"..", directory->parent});
    for (size_t done = 0; done < count;) {
        size_t fitting = count_fitting(entries + done, count - done);
        buffer_pad(out, erofs_round_up(out->size, EROFS_BLOCK_SIZE));
        encode_block(entries + done, fitting, numbers, out);
        done += fitting;
    }
}
