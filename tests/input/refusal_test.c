#include "tests/input/fixture.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>

#define REFUSE_TAR(text, ...) (PUT_TAR("bad.tar", __VA_ARGS__), assert_refused("bad.tar", text))

static void what_is_not_a_root_is_named(void **state UNUSED) {
    shell("touch empty; echo hello > text; seq 9999 | gzip > text.gz; head -c 99999 /dev/zero > z");
    assert_refused("missing", "No such file or directory");
    assert_refused("", "No such file or directory");
    assert_refused("empty", "it is empty");
    assert_refused("text", "it is not a directory, an erofs image or a tar");
    assert_refused("text.gz", "it is not a directory, an erofs image or a tar");
    assert_refused("z", "it is not a directory, an erofs image or a tar");
    assert_refused("/dev/null", "it is not a directory, a file or a pipe");
    assert_refused("home", "it is Rewind's own home");
}

static void paths_that_climb_out_are_refused(void **state UNUSED) {
    REFUSE_TAR("entry ../escaped: its path climbs out of the root", {.path = "../escaped"});
    REFUSE_TAR("climbs out", {.path = "/a/../../escaped"});
    REFUSE_TAR("climbs out", {"top", .symlink = "/"}, {.path = "top/../escaped"});
    REFUSE_TAR("which is not in the root", {.path = "a"}, {"b", .hardlink = "../a"});
}

static void impossible_entries_are_refused(void **state UNUSED) {
    REFUSE_TAR("loop of symbolic links", {"a", .symlink = "b"}, {"b", .symlink = "a"},
               {.path = "a/c"});
    REFUSE_TAR("goes through a, which is not a directory", {.path = "a"}, {.path = "a/b"});
    REFUSE_TAR("hard link to a directory", {"d", .mode = DIRECTORY}, {"d/e", .hardlink = "d"});
    REFUSE_TAR("names a directory", {".", .symlink = "a"});
    REFUSE_TAR("owner or group is too large", {"a", .uid = 1LL << 32});
    REFUSE_TAR("device number is too large", {"a", S_IFCHR, .device = makedev(4096, 0)});
}

static void limits_are_stated(void **state UNUSED) {
    AUTO_FREE char *name = memory_format("%0256d", 0);
    AUTO_FREE char *path = memory_format("%04096d", 0);
    AUTO_FREE char *value = memory_format("%065536d", 0);
    REFUSE_TAR("a name is longer than the limit of 255 bytes", {.path = name});
    REFUSE_TAR("its path is longer than the limit of 4095 bytes", {.path = path});
    REFUSE_TAR("must have 1 to 4095 bytes", {"a", .symlink = path});
    REFUSE_TAR("limit of 65535 bytes", {"a", .xattr = "user.a", .xattr_value = value});
    shell("mkdir d; truncate -s 5T d/a d/b");
    assert_refused("d", "more than the limit of 8 TiB");

    PUT_TAR("t", {name + 1, .symlink = path + 1, .xattr = "user.a", .xattr_value = value + 1});
    AUTO_IMAGE struct mapped_file image = open_root("t");
    assert_text(&image, name + 1, path + 1);
}

/* Takes off `first` bytes, and then `step` more each time, while the kind is still plain. */
static void assert_every_cut_refused(const char *source, size_t first, size_t step) {
    enum { ENOUGH_TO_RECOGNISE = 300 };
    AUTO_BUFFER struct buffer whole = get_file(source);
    for (size_t lost = first; lost + ENOUGH_TO_RECOGNISE < whole.size; lost += step) {
        struct error err;
        put_file("cut", whole.data, whole.size - lost);
        assert_fails(try_root("cut", &err), &err, "truncated");
    }
}

static void a_tar_cut_anywhere_is_truncated(void **state UNUSED) {
    /* The long name and its terminator spill one zero into a block that looks like the end. */
    shell("mkdir d; seq 500 > d/a; head -c 2048 /dev/zero > d/zeros; long=$(printf %%0254d 0);"
          "mkdir d/$long; touch d/$long/${long}x; tar -C d -b1 --format=pax -cf pax .;"
          "tar -C d -b1 --format=gnu -cf gnu .; gzip -k pax; xz -0k pax; zstd -qk pax");
    assert_every_cut_refused("pax", 640, 128);
    assert_every_cut_refused("gnu", 513, 201);
    assert_every_cut_refused("gnu", 1024, 512);
    assert_every_cut_refused("pax.gz", 1, 7);
    assert_every_cut_refused("pax.xz", 1, 7);
    assert_every_cut_refused("pax.zst", 1, 7);
}

static void flip_byte(const char *path, ptrdiff_t place) {
    AUTO_BUFFER struct buffer bytes = get_file(path);
    bytes.data[place < 0 ? (ptrdiff_t)bytes.size + place : place] ^= 1;
    put_file(path, bytes.data, bytes.size);
}

static void damage_is_named(void **state UNUSED) {
    shell("touch a b c; tar -b 2000 -cf t a b c; gzip -k t; zstd -qk t; cp t zeroed;"
          "dd if=/dev/zero of=zeroed seek=1 count=1 conv=notrunc status=none");
    flip_byte("t", 512);
    assert_refused("t", "the tar is damaged near byte 512");
    assert_refused("zeroed", "a header is all zeros");
    flip_byte("t.gz", -8);
    assert_refused("t.gz", "its gzip data is damaged: incorrect data check");
    flip_byte("t.zst", -1);
    assert_refused("t.zst", "damaged");
}

static void a_bad_erofs_image_is_refused(void **state UNUSED) {
    shell("mkdir d; seq 9999 > d/a; PATH=$PATH:/usr/sbin; mkfs.erofs --quiet good d;"
          "head -c -4096 good > short; head -c 1100 good > stub; cp good flipped;"
          "mkfs.erofs --quiet -Enosbcrc future d; cp future blocks; cp future rootless");
    assert_refused("short", "the erofs image is truncated: it has");
    assert_refused("stub", "truncated inside its superblock");
    flip_byte("flipped", 1200);
    assert_refused("flipped", "fails its checksum");
    flip_byte("future", 1024 + 83);
    assert_refused("future", "needs features (0x1000000)");
    flip_byte("blocks", 1024 + 12);
    assert_refused("blocks", "blocks of 2^13 bytes");
    flip_byte("rootless", 1024 + 42);
    assert_refused("rootless", "its root is not a directory");
}

static void a_failed_write_leaves_nothing(void **state UNUSED) {
    shell("mkdir d; seq 99999 > d/a; tar -cf t d; PATH=$PATH:/usr/sbin mkfs.erofs --quiet e d");
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    signal(SIGXFSZ, SIG_IGN);
    static const char *const sources[] = {"d", "t", "e"};
    for (size_t i = 0; i < ARRAY_LENGTH(sources); i++) {
        struct error err;
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){99999, before.rlim_max}), 0);
        bool ok = try_root(sources[i], &err);
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
        assert_fails(ok, &err, "cannot write");
        assert_int_equal(err.code, EFBIG);
        shell("test -z \"$(find home -type f)\"");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(what_is_not_a_root_is_named),
        SCRATCH_TEST(paths_that_climb_out_are_refused),
        SCRATCH_TEST(impossible_entries_are_refused),
        SCRATCH_TEST(limits_are_stated),
        SCRATCH_TEST(a_tar_cut_anywhere_is_truncated),
        SCRATCH_TEST(damage_is_named),
        SCRATCH_TEST(a_bad_erofs_image_is_refused),
        SCRATCH_TEST(a_failed_write_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
