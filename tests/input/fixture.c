#include "tests/input/fixture.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

static void put_member(struct archive *archive, const struct member *member) {
    struct archive_entry *entry = archive_entry_new();
    mode_t usual = member->symlink ? S_IFLNK | 0777 : S_IFREG | 0644;
    size_t size = member->text ? strlen(member->text) : 0;
    archive_entry_copy_pathname(entry, member->path);
    archive_entry_set_mode(entry, member->mode ? member->mode : usual);
    archive_entry_set_size(entry, (la_int64_t)size);
    archive_entry_set_uid(entry, member->uid);
    archive_entry_set_gid(entry, member->gid);
    archive_entry_set_mtime(entry, member->mtime.tv_sec, member->mtime.tv_nsec);
    archive_entry_set_rdev(entry, member->device);
    if (member->symlink)
        archive_entry_copy_symlink(entry, member->symlink);
    if (member->hardlink)
        archive_entry_copy_hardlink(entry, member->hardlink);
    if (member->xattr)
        archive_entry_xattr_add_entry(entry, member->xattr, member->xattr_value,
                                      strlen(member->xattr_value));
    /* It warns of names that are not ASCII, and stores their bytes. */
    assert_true(archive_write_header(archive, entry) >= ARCHIVE_WARN);
    if (size)
        assert_int_equal(archive_write_data(archive, member->text, size), size);
    archive_entry_free(entry);
}

void put_members(const char *path, const struct member *members, size_t count) {
    struct archive *archive = archive_write_new();
    assert_int_equal(archive_write_set_format_pax(archive), ARCHIVE_OK);
    assert_int_equal(archive_write_open_filename(archive, path), ARCHIVE_OK);
    for (size_t i = 0; i < count; i++)
        put_member(archive, &members[i]);
    assert_int_equal(archive_write_free(archive), ARCHIVE_OK);
}

bool prepare_root(struct root_image *out, const char *home, const char *source,
                  struct progress_listener progress, struct error *err) {
    return root_prepare(out, home, &(struct root_source){source, .use = ROOT_MAIN}, progress, err);
}

static bool prepare(struct root_image *out, const char *source, struct error *err) {
    assert_ok(file_make_directories("home", err), err);
    return prepare_root(out, "home", source, (struct progress_listener){0}, err);
}

bool try_root(const char *source, struct error *err) {
    AUTO_ROOT_IMAGE struct root_image image = {0};
    return prepare(&image, source, err);
}

struct digest digest_of_root(const char *source) {
    struct error err;
    AUTO_ROOT_IMAGE struct root_image image = {0};
    assert_ok(prepare(&image, source, &err), &err);
    return image.digest;
}

void assert_same_root(const char *source, const char *other) {
    struct digest first = digest_of_root(source);
    struct digest second = digest_of_root(other);
    if (!digest_equal(&first, &second))
        fail_msg("%s and %s give different images", source, other);
}

void assert_refused(const char *source, const char *text) {
    struct error err;
    shell("rm -rf home");
    assert_fails(try_root(source, &err), &err, text);
    assert_non_null(strstr(err.message, source));
    shell("test -z \"$(find home -type f)\"");
}

struct mapped_file open_root(const char *source) {
    struct error err;
    AUTO_ROOT_IMAGE struct root_image image = {0};
    assert_ok(prepare(&image, source, &err), &err);
    shell("PATH=$PATH:/usr/sbin fsck.erofs %s", image.path);
    struct mapped_file mapped;
    assert_ok(file_map(&mapped, image.path, &err), &err);
    struct digest actual = digest_of(mapped.data, mapped.size);
    assert_true(digest_equal(&actual, &image.digest));
    return mapped;
}

struct image_file file_in(const struct mapped_file *image, const char *path) {
    struct image_file file;
    if (!image_find(image, path, &file))
        fail_msg("the image has no %s", path);
    return file;
}

void assert_text(const struct mapped_file *image, const char *path, const char *text) {
    struct image_file file = file_in(image, path);
    AUTO_BUFFER struct buffer actual = image_read(&file, 0, file.size);
    assert_string_equal(actual.data, text);
    assert_int_equal(file.size, strlen(text));
}

void assert_names(const struct mapped_file *image, const char *path, const char *names) {
    struct image_file directory = file_in(image, path);
    AUTO_FREE char *actual = image_names(&directory);
    assert_string_equal(actual, names);
}

void assert_xattrs(const struct mapped_file *image, const char *path, const char *xattrs) {
    struct image_file file = file_in(image, path);
    AUTO_FREE char *actual = image_xattrs(&file);
    assert_string_equal(actual, xattrs);
}
