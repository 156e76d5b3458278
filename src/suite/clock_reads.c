#include "suite/clock_reads.h"

#include "search/analysis/features.h"

/* Watching slows each read, which would matter in a test that spins on a clock. */
enum { MANY_READS = 1000 };

struct read_counts {
    uint64_t dates, others;
};

struct group_least {
    struct read_counts counts;
    size_t tests;
};

static struct read_counts counts_of(const struct clock_reads *reads, size_t test) {
    return test < BUFFER_COUNT(&reads->counts, struct read_counts)
               ? ((const struct read_counts *)reads->counts.data)[test]
               : (struct read_counts){0};
}

void clock_reads_add(struct clock_reads *reads, size_t test, unsigned features) {
    if (!(features & CLOCK_FEATURES))
        return;
    buffer_pad(&reads->counts, (test + 1) * sizeof(struct read_counts));
    struct read_counts *counts = (struct read_counts *)reads->counts.data + test;
    counts->dates += (features & FEATURE_DATE) != 0;
    counts->others += (features & FEATURE_ELAPSED_TIME) != 0;
}

bool clock_reads_are_many(const struct clock_reads *reads, size_t test) {
    struct read_counts counts = counts_of(reads, test);
    return counts.dates + counts.others >= MANY_READS;
}

void clock_reads_forget_elapsed_time(struct clock_reads *reads, size_t test) {
    if (!clock_reads_are_many(reads, test) && counts_of(reads, test).others)
        ((struct read_counts *)reads->counts.data)[test].others = 0;
}

static void add_to_least(struct group_least *least, struct read_counts counts) {
    if (!least->tests || counts.dates < least->counts.dates)
        least->counts.dates = counts.dates;
    if (!least->tests || counts.others < least->counts.others)
        least->counts.others = counts.others;
    least->tests++;
}

void clock_reads_finish(const struct clock_reads *reads, struct test_catalog *catalog) {
    AUTO_FREE struct group_least *least = memory_new(catalog->group_count + 1, sizeof *least);
    /* A runner does less for a test that it skips, and nothing for one that is no real test. */
    for (size_t i = 0; i < catalog->count; i++)
        if (test_has_run(&catalog->tests[i]) && !catalog->tests[i].is_outside)
            add_to_least(&least[catalog->tests[i].group], counts_of(reads, i));
    for (size_t i = 0; i < catalog->count; i++) {
        struct test_case *test = &catalog->tests[i];
        struct read_counts own = counts_of(reads, i);
        /* A test that is alone in its group has nothing to be compared with. */
        struct read_counts runner =
            least[test->group].tests > 1 ? least[test->group].counts : (struct read_counts){0};
        test->features |= (own.dates > runner.dates ? FEATURE_DATE : 0) |
                          (own.others > runner.others ? FEATURE_ELAPSED_TIME : 0) |
                          (clock_reads_are_many(reads, i) ? CLOCK_FEATURES : 0);
    }
}

void clock_reads_free(struct clock_reads *reads) {
    buffer_free(&reads->counts);
}
