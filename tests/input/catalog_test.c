#include "tests/input/layers.h"

#include <stdlib.h>
#include <string.h>

#define NAMED(name) "\"annotations\": {\"org.opencontainers.image.ref.name\": \"" name "\"},"
#define FOR(architecture)                                                                          \
    "\"platform\": {\"os\": \"linux\", \"architecture\": \"" architecture "\"},"

static void put_two_tars(void) {
    PUT_TAR("one", {"file", .text = "one"});
    PUT_TAR("two", {"file", .text = "two"});
}

/* As `docker save` wrote before version 25, with a link for a layer that it has already. */
static void put_old_archive(void) {
    put_two_tars();
    shell(
        "mkdir -p old/x old/y old/z; cp one old/x/layer.tar; cp two old/y/layer.tar;"
        "ln -s ../x/layer.tar old/z/layer.tar; cd old;"
        "id() { echo \"\\\"sha256:$(sha256sum <../$1 | cut -c -64)\\\"\"; };"
        "echo \"{\\\"rootfs\\\": {\\\"diff_ids\\\": [$(id one), $(id two), $(id one)]}}\" >a.json;"
        "echo \"{\\\"rootfs\\\": {\\\"diff_ids\\\": [$(id two)]}}\" >b.json");
    put_text("old/manifest.json",
             "[{\"Config\": \"a.json\", \"RepoTags\": [\"example.com:5000/app:latest\", \"app:1\"],"
             "  \"Layers\": [\"x/layer.tar\", \"y/layer.tar\", \"z/layer.tar\"]},"
             " {\"Config\": \"b.json\", \"RepoTags\": null, \"Layers\": [\"y/layer.tar\"]}]");
    shell("tar -C old -czf old.tgz .");
}

static void docker_archives_give_the_image_that_is_named(void **state UNUSED) {
    put_old_archive();
    static const char *const names[] = {"old.tgz:app", "old.tgz:app:1", "old.tgz:1", "old:app",
                                        "old.tgz:example.com:5000/app:latest"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        assert_same_root(names[i], "one");
    char hex[DIGEST_HEX_SIZE];
    AUTO_BUFFER struct buffer config = get_file("old/b.json");
    struct digest id = digest_of(config.data, config.size);
    AUTO_FREE char *by_id = memory_format("old.tgz:%.12s", digest_to_hex(&id, hex));
    assert_same_root(by_id, "two");

    struct error err;
    assert_fails(try_root("old.tgz", &err), &err, "it holds several images");
    assert_non_null(strstr(err.hint, "example.com:5000/app:latest"));
    assert_non_null(strstr(err.hint, strchr(by_id, ':') + 1));
    assert_refused("old.tgz:pp", "it has no image called 'pp'");
    assert_refused("one:app", "one is not a container image");
}

/* As `docker save` writes since version 25. An image without a tag may be in only one list. */
static void either_list_of_a_newer_archive_will_do(void **state UNUSED) {
    put_two_tars();
    put_layout("new", "one");
    shell("cd new; printf '[{\"Config\": \"%%s\", \"Layers\": [\"%%s\"]}]' "
          "$(grep -l rootfs blobs/*/*) $(grep -l ustar blobs/*/*) >manifest.json");
    assert_same_root("new", "one");
    put_text("new/index.json", "{\"manifests\": null}");
    assert_same_root("new", "one");
    AUTO_FREE char *absent = put_blob("elsewhere", "{}", "");
    AUTO_FREE char *other = put_manifest("new", "two", "", NAMED("other"));
    put_index("new", "%s, %s", absent, other);
    assert_same_root("new", "one");
    assert_same_root("new:other", "two");
}

static void tags_of_one_image_need_no_choice(void **state UNUSED) {
    put_two_tars();
    AUTO_FREE char *first = put_manifest("oci", "one", "", NAMED("a"));
    AUTO_FREE char *again = put_manifest("oci", "one", "", NAMED("b"));
    AUTO_FREE char *other = put_manifest("oci", "two", "", NAMED("c"));
    put_index("oci", "%s, %s", first, again);
    assert_same_root("oci", "one");
    put_index("oci", "%s, %s, %s", first, again, other);
    shell("tar -C oci -c . | zstd >oci.zst");
    assert_same_root("oci.zst:b", "one");
    assert_same_root("oci.zst:c", "two");
    assert_refused("oci", "several images");
}

static void nested_indexes_give_plain_amd64(void **state UNUSED) {
    put_two_tars();
    AUTO_FREE char *arm = put_manifest("oci", "two", "", FOR("arm64"));
    AUTO_FREE char *newer = put_manifest(
        "oci", "two", "", "\"platform\": {\"architecture\": \"amd64\", \"variant\": \"v3\"},");
    AUTO_FREE char *ours = put_manifest("oci", "one", "", FOR("amd64"));
    AUTO_FREE char *attestation = put_manifest("oci", "two", "", FOR("unknown"));
    AUTO_FREE char *absent = put_blob("elsewhere", "{}", FOR("amd64"));
    AUTO_FREE char *signature =
        put_blob("oci", "{\"config\": {}, \"layers\": [{\"mediaType\": \"text/plain\"}]}", "");
    AUTO_FREE char *list =
        memory_format("{\"manifests\": [%s, %s, %s, %s]}", attestation, arm, newer, ours);
    AUTO_FREE char *inner = put_blob("oci", list, NAMED("app"));
    put_index("oci", "%s, %s", signature, inner);
    assert_same_root("oci", "one");
    assert_same_root("oci:app", "one");

    put_index("oci", "%s, %s, %s", absent, arm, attestation);
    assert_refused("oci", "the image is for linux/arm64, and Rewind runs only linux/amd64");
    AUTO_FREE char *windows = put_manifest("oci", "one", "\"os\": \"windows\",", "");
    put_index("oci", "%s", windows);
    assert_refused("oci", "the image is for windows/amd64");
    put_index("oci", "%s", signature);
    assert_refused("oci", "holds none");
}

/* The caller frees "oci:ID", for that many characters of a descriptor's digest from `start` on. */
static char *name_by_digest(const char *descriptor, size_t start, int length) {
    return memory_format("oci:%.*s", length, strstr(descriptor, "sha256:") + start);
}

/* As `docker save` writes from the containerd store, where `docker images` shows these ids. */
static void an_index_or_a_manifest_is_chosen_by_its_digest(void **state UNUSED) {
    put_two_tars();
    AUTO_FREE char *arm = put_manifest("oci", "two", "", FOR("arm64"));
    AUTO_FREE char *ours = put_manifest("oci", "one", "", FOR("amd64"));
    AUTO_FREE char *list = memory_format("{\"manifests\": [%s, %s]}", arm, ours);
    AUTO_FREE char *index = put_blob("oci", list, "");
    AUTO_FREE char *plain = put_manifest("oci", "two", "\"author\": \"a\",", "");
    put_index("oci", "%s, %s", index, plain);
    shell("cd oci; printf '[{\"Config\": \"%%s\", \"Layers\": []}]' "
          "$(grep -l author blobs/*/*) >manifest.json");
    const char *const cases[][2] = {{index, "one"}, {ours, "one"}, {plain, "two"}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        AUTO_FREE char *brief = name_by_digest(cases[i][0], strlen("sha256:"), 12);
        AUTO_FREE char *whole = name_by_digest(cases[i][0], 0, (int)strlen("sha256:") + 64);
        assert_same_root(brief, cases[i][1]);
        assert_same_root(whole, cases[i][1]);
    }
    AUTO_FREE char *foreign = name_by_digest(arm, strlen("sha256:"), 12);
    assert_refused(foreign, "the image is for linux/arm64");
    AUTO_FREE char *too_brief = name_by_digest(index, strlen("sha256:"), 3);
    assert_refused(too_brief, "it has no image called");
}

static void indexes_nest_only_so_deep(void **state UNUSED) {
    put_two_tars();
    AUTO_FREE char *descriptor = put_manifest("oci", "one", "", "");
    for (int depth = 1; depth <= 8; depth++) {
        put_index("oci", "%s", descriptor);
        assert_same_root("oci", "one");
        AUTO_FREE char *list = memory_format("{\"manifests\": [%s]}", descriptor);
        free(descriptor);
        descriptor = put_blob("oci", list, "");
    }
    put_index("oci", "%s", descriptor);
    assert_refused("oci", "deeper than the limit of 8");
}

static void every_blob_is_verified(void **state UNUSED) {
    put_two_tars();
    shell("gzip <one >one.packed");
    put_layout("oci", "one two");
    for (int blob = 1; blob <= 4; blob++) {
        shell("rm -rf bad; cp -r oci bad; echo >>$(ls bad/blobs/*/* | sed -n %dp)", blob);
        assert_refused("bad", "do not match its digest");
        shell("rm $(ls bad/blobs/*/* | sed -n %dp)", blob);
        assert_refused("bad", "it lacks the file blobs/sha256/");
    }
    static const char *const packers[] = {"gzip", "cat"};
    for (size_t i = 0; i < ARRAY_LENGTH(packers); i++) {
        shell("%s <two >one.packed", packers[i]);
        put_layout("swapped", "one");
        assert_refused("swapped", "do not match the diff_id");
    }
}

static void a_layout_may_be_made_of_links(void **state UNUSED) {
    put_two_tars();
    put_layout("real", "two");
    put_layout("real", "one");
    shell("cp -rs \"$PWD/real\" links");
    assert_same_root("links", "one");
    put_layout("real", "two");
    assert_same_root("links", "two");
}

static bool refuse_work(void *context UNUSED, uint64_t bytes UNUSED) {
    return false;
}

static void each_unchanged_image_is_unpacked_once(void **state UNUSED) {
    shell("mkdir home; head -c 20M /dev/zero >big; tar -cf one big; tar -cf two big one");
    AUTO_FREE char *first =
        put_manifest("oci", "one", "\"config\": {\"User\": \"a\"},", NAMED("a"));
    AUTO_FREE char *other =
        put_manifest("oci", "two", "\"config\": {\"User\": \"b\"},", NAMED("b"));
    put_index("oci", "%s, %s", first, other);
    static const char *const cases[][2] = {{"oci:a", "{\"User\":\"a\"}"},
                                           {"oci:b", "{\"User\":\"b\"}"}};
    struct progress_listener idle = {refuse_work, NULL};
    struct error err;
    assert_fails(prepare_root(&(struct root_image){0}, "home", "oci:a", idle, &err), &err, "oci:a");
    for (size_t i = 0; i < 4; i++) {
        AUTO_ROOT_IMAGE struct root_image image = {0};
        struct progress_listener progress = i < 2 ? (struct progress_listener){0} : idle;
        assert_ok(prepare_root(&image, "home", cases[i % 2][0], progress, &err), &err);
        assert_string_equal(image.settings, cases[i % 2][1]);
    }
}

static void other_files_of_those_names_are_a_plain_root(void **state UNUSED) {
    PUT_TAR("site", {"manifest.json", .text = "[{\"name\": \"x\"}]"}, {.path = "index.json"});
    AUTO_IMAGE struct mapped_file image = open_root("site");
    assert_names(&image, "/", "index.json manifest.json ");
}

static void a_mangled_list_gives_an_error_or_the_image(void **state UNUSED) {
    put_two_tars();
    put_layout("oci", "one");
    AUTO_BUFFER struct buffer sound = get_file("oci/index.json");
    for (uint64_t seed = 0; seed < property_cases(200); seed++) {
        struct random random = random_seeded(seed, 0);
        AUTO_BUFFER struct buffer index = {0};
        buffer_append(&index, sound.data, sound.size);
        mutate(&index, &random);
        put_file("oci/index.json", index.data, index.size);
        struct error err;
        if (try_root("oci", &err))
            assert_same_root("oci", "one");
        else
            assert_fails(false, &err, "cannot use oci as the root: ");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(docker_archives_give_the_image_that_is_named),
        SCRATCH_TEST(either_list_of_a_newer_archive_will_do),
        SCRATCH_TEST(tags_of_one_image_need_no_choice),
        SCRATCH_TEST(nested_indexes_give_plain_amd64),
        SCRATCH_TEST(an_index_or_a_manifest_is_chosen_by_its_digest),
        SCRATCH_TEST(indexes_nest_only_so_deep),
        SCRATCH_TEST(every_blob_is_verified),
        SCRATCH_TEST(a_layout_may_be_made_of_links),
        SCRATCH_TEST(each_unchanged_image_is_unpacked_once),
        SCRATCH_TEST(other_files_of_those_names_are_a_plain_root),
        SCRATCH_TEST(a_mangled_list_gives_an_error_or_the_image),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
