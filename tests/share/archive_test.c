/* .rwd files that no export would make. Their checksums are right, as a forger's would be. */
#include "share/share.h"
#include "tests/support/support.h"
#include "trace/writer.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum { RECORD, TRACE, KERNEL, INIT, ROOT, EXTRA, PART_COUNT };

struct part {
    const char *kind; /* NULL to leave it out */
    uint32_t flags;
    struct buffer bytes;
};

struct forgery {
    struct part parts[PART_COUNT];
    struct run_record record;
};

#define AUTO_FORGERY CLEANUP(forgery_free)

static void forgery_free(struct forgery *forgery) {
    for (size_t i = 0; i < PART_COUNT; i++)
        buffer_free(&forgery->parts[i].bytes);
    record_free(&forgery->record);
}

static struct buffer contents_of(int fd) {
    struct error err;
    struct buffer bytes = {0};
    lseek(fd, 0, SEEK_SET);
    assert_ok(file_read_fd(fd, "a file", SIZE_MAX, &bytes, &err), &err);
    return bytes;
}

static struct buffer make_trace(void) {
    struct error err;
    struct digest content;
    AUTO_CLOSE int fd = memfd_create("trace", MFD_CLOEXEC);
    struct trace_writer *writer = trace_writer_create(fd, "a trace");
    assert_ok(trace_writer_add(writer, &(struct event){.kind = EVENT_MARK}, &err), &err);
    assert_ok(trace_writer_finish(writer, &content, &err), &err);
    trace_writer_destroy(writer);
    return contents_of(fd);
}

static struct digest digest_of_part(const struct forgery *forgery, size_t index) {
    return digest_of(forgery->parts[index].bytes.data, forgery->parts[index].bytes.size);
}

/* Makes the record's text agree with the other parts, and with changes to its struct. */
static void restate(struct forgery *forgery) {
    struct run_record *record = &forgery->record;
    record->trace = digest_of_part(forgery, TRACE);
    record->spec.kernel = digest_of_part(forgery, KERNEL);
    record->spec.init = digest_of_part(forgery, INIT);
    record->spec.root = digest_of_part(forgery, ROOT);
    fields_free(&record->fields);
    spec_to_fields(&record->spec, &record->fields);
    record->id = spec_id(&record->fields);
    buffer_free(&forgery->parts[RECORD].bytes);
    record_format(record, &forgery->parts[RECORD].bytes);
}

static struct forgery make_honest(void) {
    struct forgery forgery = {
        .parts = {{.kind = "run"},
                  {.kind = "blob", .bytes = make_trace()},
                  {.kind = "blob"},
                  {.kind = "blob"},
                  {.kind = "image"}},
        .record = {.message = memory_copy_string(""), .root_name = memory_copy_string("/etc")},
    };
    buffer_format(&forgery.parts[KERNEL].bytes, "a kernel");
    buffer_format(&forgery.parts[ROOT].bytes, "%300s", "a root");
    spec_init(&forgery.record.spec, 0);
    string_list_add(&forgery.record.spec.arguments, "true");
    holds_add(&forgery.record.applied, &(struct decision){.thread = "1.2"});
    restate(&forgery);
    return forgery;
}

static struct buffer pack(const struct forgery *forgery) {
    struct error err;
    struct digest content;
    AUTO_CLOSE int fd = memfd_create("rwd", MFD_CLOEXEC);
    AUTO_RWD_WRITER struct rwd_writer writer = {.fd = fd, .name = "a forgery"};
    for (const struct part *part = forgery->parts; part < forgery->parts + PART_COUNT; part++)
        if (part->kind)
            assert_ok(rwd_add(&writer, part->kind, part->flags, part->bytes.data, part->bytes.size,
                              &content, &err),
                      &err);
    assert_ok(rwd_finish(&writer, RWD_REPLAYABLE, &err), &err);
    return contents_of(fd);
}

/* With `home` NULL it only checks. */
static bool import_bytes(const struct buffer *bytes, const char *home, struct error *err) {
    AUTO_CLOSE int fd = memfd_create("rwd", MFD_CLOEXEC);
    AUTO_RUN_ARCHIVE struct run_archive archive = {0};
    AUTO_STORE struct store *store = NULL;
    struct import_report report;
    assert_ok(file_write_fd(fd, "a file", bytes->data, bytes->size, err), err);
    return run_archive_open(&archive, fd, err) &&
           (!home || (store_open(&store, home, STORE_WRITE, err) &&
                      share_import(&report, store, &archive, err)));
}

static bool import(const struct forgery *forgery, struct error *err) {
    AUTO_BUFFER struct buffer bytes = pack(forgery);
    return import_bytes(&bytes, "home", err);
}

static void load(struct run_record *out, const struct digest *id) {
    struct error err;
    AUTO_STORE struct store *store = NULL;
    assert_ok(store_open(&store, "home", STORE_READ, &err), &err);
    assert_ok(record_load(out, store, id, &err), &err);
}

static void a_path_of_the_senders_is_dropped(void **state UNUSED) {
    struct error err;
    AUTO_FORGERY struct forgery forgery = make_honest();
    AUTO_RECORD struct run_record stored = {0};
    assert_ok(import(&forgery, &err), &err);
    load(&stored, &forgery.record.id);
    assert_string_equal(stored.root_name, "");
}

static void a_file_cannot_stand_in_for_another(void **state UNUSED) {
    struct error err;
    AUTO_FORGERY struct forgery forgery = make_honest();
    forgery.parts[KERNEL].bytes.data[0]++;
    assert_fails(import(&forgery, &err), &err, "none of its runs");
    forgery.parts[KERNEL].kind = NULL;
    assert_fails(import(&forgery, &err), &err, "lacks the kernel");
    forgery.parts[RECORD].kind = NULL;
    assert_fails(import(&forgery, &err), &err, "holds no run");
    shell("test ! -e home");
}

static void the_homes_account_of_a_run_stays(void **state UNUSED) {
    struct error err;
    AUTO_FORGERY struct forgery forgery = make_honest();
    assert_ok(import(&forgery, &err), &err);
    shell("cp -a home before");
    buffer_format(&forgery.parts[TRACE].bytes, "other events");
    restate(&forgery);
    assert_ok(import(&forgery, &err), &err);
    forgery.record.ending.outcome.code = 1;
    restate(&forgery);
    assert_fails(import(&forgery, &err), &err, "outcome exited:1, but the one already here has");
    shell("diff -r home before");
}

static void a_run_needs_its_ancestors_and_a_trace(void **state UNUSED) {
    struct error err;
    AUTO_FORGERY struct forgery forgery = make_honest();
    buffer_truncate(&forgery.parts[TRACE].bytes, 1);
    restate(&forgery);
    assert_fails(import(&forgery, &err), &err, "its trace cannot be read");
    shell("test -z \"$(find home -mindepth 2 -type f)\"");
    forks_add(&forgery.record.spec.forks, &(struct fork_point){.has_seed = true});
    restate(&forgery);
    assert_fails(import(&forgery, &err), &err, "all of its ancestors");
}

static void only_optional_additions_are_passed_over(void **state UNUSED) {
    struct error err;
    AUTO_FORGERY struct forgery forgery = make_honest();
    forgery.parts[EXTRA].kind = "../../x";
    assert_fails(import(&forgery, &err), &err, "unknown kind '../../x'");
    forgery.parts[EXTRA].flags = RWD_ENTRY_OPTIONAL;
    assert_ok(import(&forgery, &err), &err);
}

static struct rwd_header *header_of(const struct buffer *file) {
    return (struct rwd_header *)file->data;
}

static struct buffer take_index(struct buffer *file) {
    struct buffer index = {0};
    size_t size = header_of(file)->entry_count * sizeof(struct rwd_entry);
    buffer_append(&index, file->data + file->size - size, size);
    buffer_truncate(file, file->size - size);
    return index;
}

static void put_index(struct buffer *file, const struct buffer *index) {
    size_t count = BUFFER_COUNT(index, struct rwd_entry);
    buffer_append(file, index->data, count * sizeof(struct rwd_entry));
    struct rwd_header *header = header_of(file);
    header->size = file->size;
    header->entry_count = count;
    header->checksum = rwd_checksum(header, (const struct rwd_entry *)index->data);
}

/* The root, which comes last, becomes one zstd frame of a tebibyte of zeros. */
static bool import_bomb(uint64_t stated_size, uint8_t window, struct error *err) {
    enum { BLOCK_SIZE = 128 << 10, BLOCKS = 1 << 23, RUN_OF_ONE_BYTE = 1 << 1 };
    AUTO_FORGERY struct forgery forgery = make_honest();
    AUTO_BUFFER struct buffer file = pack(&forgery);
    AUTO_BUFFER struct buffer index = take_index(&file);
    struct rwd_entry *root = (struct rwd_entry *)index.data + ROOT;
    size_t start = file.size - root->stored_size;
    buffer_truncate(&file, start);
    buffer_append(&file, &(uint32_t){ZSTD_MAGICNUMBER}, sizeof(uint32_t));
    buffer_append(&file, (uint8_t[]){0, window}, 2);
    for (size_t i = 0; i < BLOCKS; i++)
        buffer_append(&file, &(uint32_t){BLOCK_SIZE << 3 | RUN_OF_ONE_BYTE}, sizeof(uint32_t));
    root->size = stated_size;
    root->stored_size = file.size - start;
    put_index(&file, &index);
    return import_bytes(&file, "home", err);
}

static void bombs_are_not_unpacked(void **state UNUSED) {
    enum { ONE_MIB_WINDOW = 10 << 3, TWO_GIB_WINDOW = 21 << 3 };
    struct error err;
    assert_fails(import_bomb(1ULL << 40, ONE_MIB_WINDOW, &err), &err, "oversized");
    assert_fails(import_bomb(1ULL << 35, ONE_MIB_WINDOW, &err), &err, "oversized");
    assert_fails(import_bomb(1 << 20, ONE_MIB_WINDOW, &err), &err, "more than its stated size");
    assert_fails(import_bomb(1 << 20, TWO_GIB_WINDOW, &err), &err, "cannot be unpacked");

    AUTO_FORGERY struct forgery forgery = make_honest();
    for (size_t i = 0; i < SHARE_MAX_RECORD_LINES; i++)
        string_list_add(&forgery.record.spec.arguments, "");
    restate(&forgery);
    assert_fails(import(&forgery, &err), &err, "oversized");
    shell("test ! -e home");
}

static void an_honest_root_of_zeros_is_no_bomb(void **state UNUSED) {
    struct error err;
    AUTO_FORGERY struct forgery forgery = make_honest();
    buffer_pad(&forgery.parts[ROOT].bytes, 20 << 20);
    restate(&forgery);
    assert_ok(import(&forgery, &err), &err);
}

static void every_flipped_bit_and_cut_is_refused(void **state UNUSED) {
    struct error err;
    AUTO_FORGERY struct forgery forgery = make_honest();
    AUTO_BUFFER struct buffer file = pack(&forgery);
    assert_ok(import_bytes(&file, NULL, &err), &err);
    for (size_t bit = 0; bit < file.size * 8; bit++) {
        file.data[bit / 8] ^= 1 << bit % 8;
        assert_false(import_bytes(&file, NULL, &err));
        assert_true(strstr(err.message, "damaged") || strstr(err.hint, "damaged"));
        file.data[bit / 8] ^= 1 << bit % 8;
    }
    while (--file.size > 0)
        assert_fails(import_bytes(&file, NULL, &err), &err, "truncated");
}

static void whatever_is_accepted_can_be_read_back(void **state UNUSED) {
    uint64_t accepted = 0;
    for (uint64_t seed = 0; seed < property_cases(600); seed++) {
        struct random random = random_seeded(seed, 0);
        AUTO_FORGERY struct forgery forgery = make_honest();
        if (seed % 3 == 0)
            mutate(&forgery.parts[RECORD].bytes, &random);
        AUTO_BUFFER struct buffer file = pack(&forgery);
        AUTO_BUFFER struct buffer index = take_index(&file);
        if (seed % 3 == 1)
            mutate(&index, &random);
        if (seed % 3 == 2)
            mutate(&file, &random);
        buffer_pad(&file, sizeof(struct rwd_header));
        put_index(&file, &index);

        struct error err = {0};
        if (!import_bytes(&file, NULL, &err)) {
            assert_true(*err.message);
            continue;
        }
        const struct buffer *text = &forgery.parts[RECORD].bytes;
        AUTO_RECORD struct run_record sent = {0};
        AUTO_RECORD struct run_record stored = {0};
        assert_ok(import_bytes(&file, "home", &err), &err);
        assert_ok(record_parse(&sent, text->data, text->size, &err), &err);
        load(&stored, &sent.id);
        shell("rm home/runs/*");
        accepted++;
    }
    assert_true(accepted > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_path_of_the_senders_is_dropped),
        SCRATCH_TEST(a_file_cannot_stand_in_for_another),
        SCRATCH_TEST(the_homes_account_of_a_run_stays),
        SCRATCH_TEST(a_run_needs_its_ancestors_and_a_trace),
        SCRATCH_TEST(only_optional_additions_are_passed_over),
        SCRATCH_TEST(bombs_are_not_unpacked),
        SCRATCH_TEST(an_honest_root_of_zeros_is_no_bomb),
        SCRATCH_TEST(every_flipped_bit_and_cut_is_refused),
        SCRATCH_TEST(whatever_is_accepted_can_be_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
