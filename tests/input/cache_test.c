#include "input/scan.h"
#include "tests/input/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void assert_not_read_again(const char *source, const char *file) {
    struct digest first = digest_of_root(source);
    AUTO_CLOSE int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    assert_true(inotify_add_watch(watch, file, IN_OPEN) >= 0);
    struct digest second = digest_of_root(source);
    assert_true(digest_equal(&first, &second));
    char events[4096];
    assert_int_equal(read(watch, events, sizeof events), -1);

    shell("rm -r home/images/stamps");
    digest_of_root(source);
    assert_true(read(watch, events, sizeof events) > 0);
}

static void an_unchanged_source_is_not_read(void **state UNUSED) {
    struct statfs here;
    if (statfs(".", &here) == 0 && here.f_type == TMPFS_MAGIC)
        skip();
    shell("mkdir d; echo a > d/f; tar -czf t d; PATH=$PATH:/usr/sbin mkfs.erofs --quiet e d");
    assert_not_read_again("d", "d/f");
    assert_not_read_again("t", "t");
    assert_not_read_again("e", "e");
}

static void a_change_to_a_large_directory_is_kept_as_a_patch(void **state UNUSED) {
    static const char *const changes[] = {
        "echo longer > d/a/small", "mkdir d/new; seq 9999 > d/new/f", "rm d/b/middle", "mv d/a d/z",
        "ln d/b/large d/link",     "truncate -s 1M d/holes",
    };
    shell("mkdir -p d/a d/b; echo a > d/a/small; seq 99999 > d/b/middle; seq 200000 > d/b/large;"
          "seq 3000000 > d/a/huge; touch -d 2020-01-01 d/a/huge");
    digest_of_root("d");
    for (size_t i = 0; i < ARRAY_LENGTH(changes); i++) {
        shell("%s", changes[i]);
        AUTO_ROOT_IMAGE struct root_image patched = {0};
        AUTO_ROOT_IMAGE struct root_image whole = {0};
        AUTO_IMAGE struct mapped_file bytes = {0};
        struct error err;
        assert_ok(prepare_root(&patched, "home", "d", (struct progress_listener){0}, &err), &err);
        shell("test $(stat -c %%b home/images/*.patch | sort -n | tail -n1) -lt 4000;"
              "test $(ls home/images/*.patch | wc -l) = %zu; rm -rf fresh; mkdir fresh",
              i + 1);
        assert_ok(prepare_root(&whole, "fresh", "d", (struct progress_listener){0}, &err), &err);
        assert_ok(root_map(&bytes, patched.path, &err), &err);
        struct digest actual = digest_of(bytes.data, bytes.size);
        assert_true(digest_equal(&patched.digest, &whole.digest));
        assert_true(digest_equal(&actual, &whole.digest));
    }

    struct digest last = digest_of_root("d");
    shell("printf x | dd of=$(ls home/images/*.erofs) bs=1 seek=9000000 conv=notrunc status=none");
    struct root_image image;
    struct error err;
    assert_false(root_find(&image, "home", &last, &err));
    assert_non_null(strstr(err.message, "is damaged"));
    digest_of_root("d");
    assert_ok(root_find(&image, "home", &last, &err), &err);
    root_image_free(&image);
}

static void every_change_is_noticed(void **state UNUSED) {
    static const char *const changes[] = {
        "echo b > d/s/f", "chmod 600 d/s/f", "mv d/s/f d/s/g", "ln d/s/g d/h",
        "ln -s one d/l",  "ln -sf two d/l",  "mkdir d/s/e",    "echo c > n; mv n d/h",
        "rm d/s/g",       "chmod 700 d",
    };
    shell("umask 022; mkdir -p d/s; echo a > d/s/f; find d -exec touch -hd @1 {} +");
    struct digest before = digest_of_root("d");
    for (size_t i = 0; i < ARRAY_LENGTH(changes); i++) {
        shell("%s; find d -newermt @1 -exec touch -hd @1 {} +", changes[i]);
        struct digest after = digest_of_root("d");
        if (digest_equal(&before, &after))
            fail_msg("not noticed: %s", changes[i]);
        before = after;
    }
}

/* Each image must be the one that a new home would make. */
static void assert_stores_are_noticed(const char *source, const char *file, off_t offset) {
    enum { PAGE = 4096 };
    AUTO_CLOSE int fd = open(file, O_RDWR | O_CLOEXEC);
    volatile char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
    assert_true(page != MAP_FAILED);
    struct digest before = digest_of_root(source);
    for (int round = 0; round < 3; round++) {
        page[0]++;
        struct digest after = digest_of_root(source);
        assert_false(digest_equal(&before, &after));
        before = after;
    }
    shell("rm -r home");
    struct digest afresh = digest_of_root(source);
    assert_true(digest_equal(&before, &afresh));
    munmap((void *)page, PAGE);
}

static void a_store_through_a_mapping_is_noticed(void **state UNUSED) {
    shell("mkdir d; seq 9999 >d/f; tar -C d -cf t f; seq 3000000 >d/large");
    assert_stores_are_noticed("d", "d/f", 0);
    assert_stores_are_noticed("t", "t", 8192);
}

static void a_store_through_a_mapping_is_noticed_in_memory(void **state UNUSED) {
    char folder[] = "/dev/shm/rewind-test-XXXXXX";
    if (!mkdtemp(folder))
        skip();
    shell("ln -s %s d; seq 9999 >d/f; seq 3000000 >d/large", folder);
    assert_stores_are_noticed("d", "d/f", 0);
    shell("rm -r %s", folder);
}

static bool settles(struct timespec changed) {
    struct scan_entry entry = {.status.st_ctim = changed};
    return scan_settle(&(struct scan){.entries = &entry, .count = 1});
}

static void recent_timestamps_are_not_trusted(void **state UNUSED) {
    struct timespec now, after;
    clock_gettime(CLOCK_REALTIME, &now);
    assert_false(settles((struct timespec){now.tv_sec, 0}));
    assert_false(settles((struct timespec){now.tv_sec + 600, 1}));
    assert_true(settles((struct timespec){now.tv_sec - 3, 0}));

    now.tv_nsec += now.tv_nsec == 0;
    assert_true(settles(now));
    clock_gettime(CLOCK_REALTIME, &after);
    assert_true((after.tv_sec - now.tv_sec) * 1000000000 + after.tv_nsec - now.tv_nsec > 10000000);
}

static void an_image_outlives_its_source(void **state UNUSED) {
    shell("mkdir d; seq 99999 > d/f; PATH=$PATH:/usr/sbin mkfs.erofs --quiet -zlz4 e d; xz -k e");
    assert_same_root("e", "e.xz");
    struct digest digest = digest_of_root("e");
    shell("cp e copy; echo overwritten > e; rm e");
    struct error err;
    AUTO_ROOT_IMAGE struct root_image image = {0};
    assert_ok(root_find(&image, "home", &digest, &err), &err);
    assert_ok(root_verify(&image, &err), &err);
    shell("cmp copy %s", image.path);
}

static void a_damaged_cache_is_noticed_and_mended(void **state UNUSED) {
    put_text("d/f", "f");
    struct digest digest = digest_of_root("d");
    struct error err;
    AUTO_ROOT_IMAGE struct root_image image = {0};
    assert_ok(root_find(&image, "home", &digest, &err), &err);
    shell("echo X | dd of=%s seek=8 conv=notrunc status=none; touch -d @1 %s", image.path,
          image.path);
    assert_fails(root_verify(&image, &err), &err, "is damaged");
    digest_of_root("d");
    assert_ok(root_verify(&image, &err), &err);

    shell("rm %s", image.path);
    struct root_image missing = {0};
    assert_fails(root_find(&missing, "home", &digest, &err), &err, "No such file");
    digest_of_root("d");
    assert_ok(root_verify(&image, &err), &err);

    shell("truncate -s 9 home/images/stamps/*");
    struct digest again = digest_of_root("d");
    assert_true(digest_equal(&again, &digest));
}

static void many_processes_make_one_image(void **state UNUSED) {
    enum { PROCESSES = 8 };
    shell("mkdir d; seq 300000 > d/f; touch -d @1 d/f d; tar -C d -cf t .");
    for (int i = 0; i < PROCESSES; i++) {
        struct error err;
        if (fork() == 0)
            _exit(try_root(i % 2 ? "d" : "t", &err) ? 0 : 1);
    }
    for (int i = 0; i < PROCESSES; i++) {
        int status = -1;
        assert_true(wait(&status) > 0);
        assert_int_equal(status, 0);
    }
    shell("cd home/images; test $(ls -A | wc -l) = 2;"
          "test $(cat *.erofs | sha256sum | cut -c-64).erofs = $(ls *.erofs)");
}

static bool give_up(void *context UNUSED, uint64_t bytes UNUSED) {
    return false;
}

static bool append_while_allowed(void *times, uint64_t bytes UNUSED) {
    if ((*(int *)times)-- > 0)
        shell("printf x >> d/big");
    return true;
}

static void a_watcher_can_stop_it(void **state UNUSED) {
    shell("mkdir home d; seq 999999 > d/big");
    struct error err;
    struct root_image image = {0};
    assert_false(
        prepare_root(&image, "home", "d", (struct progress_listener){give_up, NULL}, &err));
    assert_int_equal(err.code, ECANCELED);
    shell("test -z \"$(find home -type f)\"");
}

static void a_changing_file_is_read_again_and_then_reported(void **state UNUSED) {
    shell("mkdir home d; seq 999999 > d/big");
    struct error err;
    AUTO_ROOT_IMAGE struct root_image image = {0};
    int times = 1000;
    struct progress_listener meddler = {append_while_allowed, &times};
    assert_fails(prepare_root(&image, "home", "d", meddler, &err), &err,
                 "d/big changed while it was being read");
    times = 1;
    assert_ok(prepare_root(&image, "home", "d", meddler, &err), &err);
    shell("rm -r home");
    struct digest settled = digest_of_root("d");
    assert_true(digest_equal(&image.digest, &settled));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_unchanged_source_is_not_read),
        SCRATCH_TEST(a_change_to_a_large_directory_is_kept_as_a_patch),
        SCRATCH_TEST(every_change_is_noticed),
        SCRATCH_TEST(a_store_through_a_mapping_is_noticed),
        SCRATCH_TEST(a_store_through_a_mapping_is_noticed_in_memory),
        SCRATCH_TEST(recent_timestamps_are_not_trusted),
        SCRATCH_TEST(an_image_outlives_its_source),
        SCRATCH_TEST(a_damaged_cache_is_noticed_and_mended),
        SCRATCH_TEST(many_processes_make_one_image),
        SCRATCH_TEST(a_watcher_can_stop_it),
        SCRATCH_TEST(a_changing_file_is_read_again_and_then_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
