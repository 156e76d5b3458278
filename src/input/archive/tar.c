#include "input/archive/tar.h"

#include "base/units.h"
#include "input/archive/acl.h"
#include "input/archive/spool.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#define TAR_MAGIC "ustar"

enum { TAR_BLOCK_SIZE = 512, TAR_MAGIC_OFFSET = 257 };

struct reader {
    struct tree *tree;
    struct layer *layer; /* where the entries go, or NULL for the tree */
    struct stream *stream;
    const char *spool_directory;
    struct archive *archive;
    struct acl_queue acls;
    size_t entry_count;
    uint64_t size; /* that the stream has given */
    bool is_padded;
    bool wanted_more; /* libarchive asked for bytes past the end */
    bool stream_failed;
    struct error stream_error;
};

bool tar_has_magic(struct stream_bytes head) {
    return head.size >= TAR_MAGIC_OFFSET + sizeof TAR_MAGIC &&
           memcmp(head.data + TAR_MAGIC_OFFSET, TAR_MAGIC, strlen(TAR_MAGIC)) == 0;
}

static la_ssize_t feed(struct archive *archive UNUSED, void *context, const void **data) {
    struct reader *reader = context;
    struct stream_bytes bytes;
    reader->stream_failed = !stream_read(reader->stream, &bytes, &reader->stream_error);
    if (reader->stream_failed)
        return ARCHIVE_FATAL;
    reader->size += bytes.size;
    if (bytes.size == 0 && reader->layer && !reader->is_padded) {
        static const uint8_t ending[3 * TAR_BLOCK_SIZE] = {0};
        bytes = (struct stream_bytes){ending, sizeof ending};
        reader->is_padded = true;
    }
    reader->wanted_more = bytes.size == 0;
    *data = bytes.data;
    return (la_ssize_t)bytes.size;
}

static bool truncated(struct error *err) {
    error_set(err, "the tar is truncated");
    return error_hint(err, "copy or export it again, and check that the disk was not full");
}

static bool read_error(const struct reader *reader, struct error *err) {
    if (reader->stream_failed) {
        *err = reader->stream_error;
        return false;
    }
    if (reader->wanted_more)
        return truncated(err);
    const char *cause = archive_error_string(reader->archive);
    return error_set(err, "the tar is damaged near byte %lld: %s",
                     (long long)archive_read_header_position(reader->archive),
                     cause ? cause : "a header is malformed");
}

static bool not_a_root(struct error *err) {
    error_set(err, "it is not a directory, an erofs image or a tar with files in it");
    return error_hint(err, "a tar may be plain, or compressed with gzip, zstd, xz or bzip2");
}

static bool add_content(struct reader *reader, struct archive_entry *entry, struct node *node,
                        struct error *err) {
    if (!spool_reserve(reader->tree, node, (uint64_t)archive_entry_size(entry),
                       reader->spool_directory, err))
        return false;
    for (uint64_t end = (uint64_t)archive_filter_bytes(reader->archive, 0);;) {
        const void *data = NULL;
        size_t size = 0;
        la_int64_t offset = 0;
        int status = archive_read_data_block(reader->archive, &data, &size, &offset);
        if (status == ARCHIVE_EOF)
            return true;
        if (status != ARCHIVE_OK)
            return read_error(reader, err);
        end += size;
        if (end > reader->size)
            return truncated(err);
        if (size && !spool_write(reader->tree, node, (uint64_t)offset, data, size, err))
            return false;
    }
}

static bool add_hard_link(struct reader *reader, struct archive_entry *entry, const char *path,
                          struct error *err) {
    const char *first_name = archive_entry_hardlink(entry);
    if (reader->layer) {
        layer_add_hard_link(reader->layer, path, first_name);
        return true;
    }
    struct node *node = tree_find(reader->tree, first_name);
    if (!node)
        return error_set(err, "it is a hard link to %s, which is not in the root before it",
                         first_name);
    if (!tree_link(reader->tree, path, node, err))
        return false;
    /* pax lets any name of a file carry its data. */
    bool has_data = S_ISREG(node->status.mode) && archive_entry_size(entry) > 0;
    return !has_data || add_content(reader, entry, node, err);
}

static bool add_xattrs(struct archive_entry *entry, struct node *node, struct error *err) {
    const char *name = NULL;
    const void *value = NULL;
    size_t size = 0;
    archive_entry_xattr_reset(entry);
    while (archive_entry_xattr_next(entry, &name, &value, &size) == ARCHIVE_OK)
        if (!xattrs_set(&node->xattrs, name, value, size, err))
            return false;
    return true;
}

/* In a pax time such as -1.25 the sign covers the fraction too, which libarchive overlooks. */
static struct timespec mtime_of(struct archive_entry *entry) {
    struct timespec time = {archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)};
    if (time.tv_sec < 0 && time.tv_sec > INT64_MIN && time.tv_nsec > 0)
        return (struct timespec){time.tv_sec - 1, (long)NS_PER_SECOND - time.tv_nsec};
    return time;
}

static bool add_entry(struct reader *reader, struct archive_entry *entry, const char *path,
                      struct error *err) {
    if (archive_entry_hardlink(entry))
        return add_hard_link(reader, entry, path, err);

    uint64_t uid = (uint64_t)archive_entry_uid(entry);
    uint64_t gid = (uint64_t)archive_entry_gid(entry);
    if (uid >= UINT32_MAX || gid >= UINT32_MAX)
        return error_set(err, "the number of its owner or group is too large for Linux");
    struct node_status status = {
        .mode = archive_entry_mode(entry) & (S_IFMT | ALLPERMS),
        .uid = (uid_t)uid,
        .gid = (gid_t)gid,
        .mtime = mtime_of(entry),
        .device = archive_entry_rdev(entry),
    };
    struct node *node = NULL;
    if (!tree_make(reader->tree, &status, archive_entry_symlink(entry), &node, err) ||
        !add_xattrs(entry, node, err))
        return false;
    if (reader->layer)
        layer_add(reader->layer, path, node);
    else if (!tree_put(reader->tree, path, &node, err))
        return false;
    acl_queue_add(&reader->acls, node, entry);
    return !S_ISREG(status.mode) || add_content(reader, entry, node, err);
}

/* A tar ends with two blocks of zeros, or from some writers one. libarchive is as content with
 * none, and with one in the middle, though either means that files are missing. */
static bool check_end(const struct reader *reader, struct error *err) {
    la_int64_t start = archive_read_header_position(reader->archive);
    bool one_block = archive_filter_bytes(reader->archive, 0) - start == TAR_BLOCK_SIZE;
    if (reader->stream_failed || (reader->wanted_more && !one_block))
        return read_error(reader, err);
    if (reader->entry_count == 0 && !reader->layer)
        return not_a_root(err);
    if (one_block && !reader->wanted_more)
        return error_set(err, "the tar is damaged near byte %lld: a header is all zeros",
                         (long long)start);
    return stream_finish(reader->stream, err);
}

/* libarchive warns of a name that is not ASCII, and hands over its bytes, which is what we want. */
static bool is_charset_warning(struct archive *archive, int status) {
    const char *cause = archive_error_string(archive);
    return status == ARCHIVE_WARN && cause && strstr(cause, "be converted");
}

static bool read_entries(struct reader *reader, struct error *err) {
    bool has_magic = tar_has_magic(stream_head(reader->stream));
    archive_read_support_format_tar(reader->archive);
    if (archive_read_open(reader->archive, reader, NULL, feed, NULL) != ARCHIVE_OK)
        return has_magic || reader->stream_failed || reader->layer ? read_error(reader, err)
                                                                   : not_a_root(err);
    for (;; reader->entry_count++) {
        struct archive_entry *entry = NULL;
        int status = archive_read_next_header(reader->archive, &entry);
        if (status == ARCHIVE_EOF)
            return check_end(reader, err) && acl_queue_apply(&reader->acls, reader->tree, err);
        if (status != ARCHIVE_OK && !is_charset_warning(reader->archive, status))
            return read_error(reader, err);
        const char *path = archive_entry_pathname(entry);
        if (!path)
            return error_set(err, "the tar is damaged: an entry has no name");
        if (!add_entry(reader, entry, path, err))
            return error_wrap(err, "entry %s", path);
    }
}

static bool read_archive(struct reader reader, struct error *err) {
    /* In any other locale libarchive would recode names, or normalise their accents. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    reader.archive = archive_read_new();
    if (!plain || !reader.archive)
        abort();
    locale_t previous = uselocale(plain);
    bool ok = read_entries(&reader, err);
    acl_queue_free(&reader.acls);
    archive_read_free(reader.archive);
    uselocale(previous);
    freelocale(plain);
    return ok;
}

bool tar_add(struct tree *tree, struct stream *stream, const char *spool_directory,
             struct error *err) {
    return read_archive(
        (struct reader){.tree = tree, .stream = stream, .spool_directory = spool_directory}, err);
}

bool tar_read_layer(struct layer *out, struct tree *tree, struct stream *stream,
                    const char *spool_directory, struct error *err) {
    struct reader reader = {
        .tree = tree, .layer = out, .stream = stream, .spool_directory = spool_directory};
    return read_archive(reader, err);
}
