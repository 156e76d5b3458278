#include "input/host/view.h"
#include "store/blob.h"
#include "tests/support/support.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_TEXT = 64, SETTLING_SECONDS = 4 };

/* Asks as a machine does, each question once. */
struct asker {
    struct store *store;
    struct host_view *view;
    struct buffer questions;
};

#define AUTO_ASKER CLEANUP(asker_free)

static void asker_free(struct asker *asker) {
    host_view_release(asker->view);
    store_close(asker->store);
    buffer_free(&asker->questions);
}

static struct asker asker_of(struct host_view *view) {
    struct asker asker = {.view = view};
    struct error err;
    assert_ok(store_open(&asker.store, "home", STORE_WRITE, &err), &err);
    assert_ok(host_view_open(view, asker.store, &err), &err);
    return asker;
}

static void note(struct asker *asker, const struct host_answer *answer) {
    for (size_t at = 0; at < asker->questions.size; at += sizeof answer->question)
        if (memcmp(asker->questions.data + at, &answer->question, sizeof answer->question) == 0)
            return;
    buffer_append(&asker->questions, &answer->question, sizeof answer->question);
}

static struct host_answer look(struct asker *asker, const char *relative) {
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_FREE char *path = memory_format("%s/%s", here, relative);
    struct host_answer answer = {.question.key = ABI_HOST_ROOT_KEY};
    struct error err;
    for (char *rest = path; rest && !answer.error;) {
        assert_ok(
            host_view_look(asker->view, answer.question.key, strsep(&rest, "/"), &answer, &err),
            &err);
        note(asker, &answer);
    }
    return answer;
}

/* Gives a file's start, or a directory's names, in `text`. */
static bool fetch(struct asker *asker, const char *path, char text[MAX_TEXT], struct error *err) {
    struct host_answer answer = look(asker, path);
    const struct host_part *listing = NULL;
    uint64_t key = answer.question.key;
    memset(text, 0, MAX_TEXT);
    if (answer.error)
        return true;
    // NOLINTNEXTLINE(*NullDereference): an answer without an error has a node
    if (!(S_ISDIR(answer.node->status.mode)
              ? host_view_list(asker->view, key, &listing, &answer, err)
              : host_view_read(asker->view, key, 0, text, MAX_TEXT - 1, &answer, err)))
        return false;
    for (size_t i = 0, used = 0; listing && i < listing->entry_count; i++)
        used += snprintf(text + used, MAX_TEXT - used, "%s ", listing->entries[i] + 1);
    note(asker, &answer);
    return true;
}

static void assert_gets(struct asker *asker, const char *path, const char *expected) {
    char text[MAX_TEXT];
    struct error err;
    assert_ok(fetch(asker, path, text, &err), &err);
    assert_string_equal(text, expected);
}

static struct digest inventory_of(struct asker *asker) {
    struct digest digest;
    struct error err;
    AUTO_BUFFER struct buffer bytes = {0};
    assert_ok(host_view_take_inventory(asker->view, (struct host_question *)asker->questions.data,
                                       BUFFER_COUNT(&asker->questions, struct host_question),
                                       &bytes, &err),
              &err);
    assert_ok(blob_put(asker->store, bytes.data, bytes.size, &digest, &err), &err);
    return digest;
}

static const char *const samples[][2] = {
    {"d", "a b e l "}, {"d/a", "one"}, {"d/b", "one"},   {"d/e", ""},    {"d/l", "a"},
    {"d/none", ""},    {"f", "two"},   {"d/e/none", ""}, {"g", "three"}, {"h", "three"},
};

static void make_samples(void) {
    shell("mkdir -p d/e; printf one >d/a; ln d/a d/b; ln -s a d/l; printf two >f; printf three >g;"
          "ln g h");
}

static void an_inventory_does_not_depend_on_order_or_on_other_askers(void **state UNUSED) {
    make_samples();
    for (uint64_t seed = 0; seed < property_cases(50); seed++) {
        struct random random = random_seeded(seed, 0);
        uint64_t chosen = random_next(&random) | 1ULL << seed % ARRAY_LENGTH(samples);
        AUTO_ASKER struct asker alone = asker_of(host_view_create(NULL));
        AUTO_ASKER struct asker other = asker_of(host_view_create(NULL));
        AUTO_ASKER struct asker sharing = asker_of(host_view_share(other.view));
        for (size_t i = 0, j = ARRAY_LENGTH(samples) - 1; i < ARRAY_LENGTH(samples); i++, j--) {
            size_t any = random_below(&random, ARRAY_LENGTH(samples));
            assert_gets(&other, samples[any][0], samples[any][1]);
            if (chosen >> i & 1)
                assert_gets(&alone, samples[i][0], samples[i][1]);
            if (chosen >> j & 1)
                assert_gets(&sharing, samples[j][0], samples[j][1]);
        }
        struct digest first = inventory_of(&alone);
        struct digest second = inventory_of(&sharing);
        assert_true(digest_equal(&first, &second));
    }
}

static void listings_and_looks_agree_whichever_comes_first(void **state UNUSED) {
    shell("mkdir looked listed; printf old >looked/gone");
    AUTO_ASKER struct asker asker = asker_of(host_view_create(NULL));
    assert_int_equal(look(&asker, "looked/gone").error, 0);
    assert_int_equal(look(&asker, "looked/late").error, ENOENT);
    assert_gets(&asker, "listed", "");
    shell("rm looked/gone; touch looked/late looked/new listed/late");
    assert_gets(&asker, "looked", "gone new ");
    assert_gets(&asker, "looked/gone", "old");
    assert_int_equal(look(&asker, "listed/late").error, ENOENT);
}

static void a_recorded_view_takes_from_the_host_only_what_fits(void **state UNUSED) {
    shell("mkdir d other; printf one | tee same edited >other/x");
    AUTO_ASKER struct asker first = asker_of(host_view_create(NULL));
    look(&first, "same");
    look(&first, "edited");
    look(&first, "d");
    struct digest inventory = inventory_of(&first);
    shell("printf longer >edited; rmdir d; ln -s other d");

    AUTO_ASKER struct asker closed = asker_of(host_view_create(&inventory));
    struct error err;
    assert_gets(&closed, "same", "");
    assert_true(host_view_take_notice(closed.view, &err));
    assert_non_null(strstr(err.message, "not recorded"));

    AUTO_ASKER struct asker open = asker_of(host_view_create(&inventory));
    char text[MAX_TEXT];
    host_view_allow_host(open.view, (uint64_t)time(NULL));
    assert_gets(&open, "same", "one");
    assert_fails(fetch(&open, "edited", text, &err), &err, "changed on the host");
    assert_int_equal(look(&open, "d/x").error, ENOENT);
}

static void assert_a_new_view_gets(const char *path, const char *expected) {
    AUTO_ASKER struct asker asker = asker_of(host_view_create(NULL));
    assert_gets(&asker, path, expected);
}

static void a_change_that_leaves_the_times_alone_is_seen(void **state UNUSED) {
    shell("printf one >f");
    AUTO_CLOSE int fd = open("f", O_RDWR | O_CLOEXEC);
    char *mapped = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, fd, 0);
    assert_ptr_not_equal(mapped, MAP_FAILED);
    *mapped = 'o'; /* only the first store to a page sets the times */
    shell("sleep %d", SETTLING_SECONDS);
    assert_a_new_view_gets("f", "one");
    *mapped = 'O';
    assert_a_new_view_gets("f", "One");
    munmap(mapped, 1);
    shell("rm home/files/[0-9a-f]*");
    assert_a_new_view_gets("f", "One");
    shell("touch -r f time; printf two >f; touch -r time f");
    assert_a_new_view_gets("f", "two");
}

static void a_damaged_inventory_is_refused_or_harmless(void **state UNUSED) {
    make_samples();
    AUTO_ASKER struct asker asker = asker_of(host_view_create(NULL));
    for (size_t i = 0; i < ARRAY_LENGTH(samples); i++)
        assert_gets(&asker, samples[i][0], samples[i][1]);
    struct digest digest = inventory_of(&asker);
    AUTO_FREE char *path = store_path(asker.store, STORE_BLOBS, &digest);
    uint64_t refusals = 0;
    for (uint64_t seed = 0; seed < property_cases(5000); seed++) {
        struct random random = random_seeded(seed, 0);
        AUTO_BUFFER struct buffer bytes = get_file(path);
        AUTO_HOST_TREE struct host_tree tree = {0};
        struct error err;
        mutate(&bytes, &random);
        if (!inventory_parse(&tree, bytes.data, bytes.size, &err)) {
            assert_non_null(strstr(err.message, INVENTORY_NAME));
            refusals++;
            continue;
        }
        for (size_t i = 1; i < tree.node_count; i++)
            assert_true(host_is_name(tree.nodes[i]->name) &&
                        S_ISDIR(tree.nodes[i]->parent->status.mode));
        for (size_t i = 0; i < tree.part_count; i++)
            assert_true(tree.parts[i]->index < host_part_count(tree.parts[i]->node));
    }
    assert_true(refusals > 0 && refusals < property_cases(5000));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_inventory_does_not_depend_on_order_or_on_other_askers),
        SCRATCH_TEST(listings_and_looks_agree_whichever_comes_first),
        SCRATCH_TEST(a_recorded_view_takes_from_the_host_only_what_fits),
        SCRATCH_TEST(a_change_that_leaves_the_times_alone_is_seen),
        SCRATCH_TEST(a_damaged_inventory_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
