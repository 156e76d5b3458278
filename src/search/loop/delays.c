#include "search/loop/delays.h"

#include "base/units.h"

#include <math.h>
#include <stdlib.h>

/* A test that sleeps for longer than this is not flaky for want of time. */
#define LONGEST_WAIT_NS (1200 * NS_PER_MS)
/* A longer timer that the run does not live to see is a guard against hanging. */
#define LONGEST_TIMEOUT_NS (200 * NS_PER_MS)
/* What is started this soon after a call may well not depend on it. */
#define SOON_NS (50 * NS_PER_MS)
#define MARGIN_NS (2 * NS_PER_MS)

/* A delay of weight 2 or more is tried before any survey of native code. */
static const double weights[LOOP_RAISES + 1] = {
    [LOOP_SUBMITS] = 16,   [LOOP_HAS_SET_TIMER] = 8, [LOOP_SPAWNS] = 8,
    [LOOP_SETS_TIMER] = 4, [LOOP_COMMUNICATES] = 3,
};

#define FOREIGN_DISCOUNT 0.75   /* no own code is known to have made it */
#define CONFLICT_FACTOR 2.0     /* another line acts on the same file at about that time */
#define SAME_LINE_DISCOUNT 0.75 /* for each earlier call of another kind from the same place */
#define SHORTER_DISCOUNT 0.125  /* for a delay that outlasts only some of what is pending */

enum { NEIGHBOURS = 32, MOST_LENGTHS = 6, MOST_REPEATS = 8 };

struct neighbourhood {
    const struct loop_entry *first, *end;
    uint64_t last_ns; /* of the log */
};

static int compare_lengths(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;
    return (first < second) - (first > second);
}

/* How long a hold that begins at `ns` must last to outlast a timer or a child process, or 0. */
static uint64_t length_to_outlast(const struct loop_entry *other, uint64_t ns, uint64_t last_ns) {
    if (other->action == LOOP_SUBMITS || other->end_ns <= ns || other->ns > ns + SOON_NS)
        return 0;
    uint64_t length = other->end_ns - ns;
    uint64_t most = other->end_ns <= last_ns ? LONGEST_WAIT_NS : LONGEST_TIMEOUT_NS + SOON_NS;
    return length <= most ? length + length / 8 + MARGIN_NS : 0;
}

/* Appends each `min_ns` that is worth trying, the longest first. Whatever that is, a hold goes on
 * until nothing else can run. */
static void list_lengths(struct buffer *out, const struct loop_entry *entry,
                         const struct neighbourhood *near) {
    uint64_t ns = entry->action == LOOP_SUBMITS ? entry->end_ns : entry->ns;
    for (const struct loop_entry *other = near->first; other < near->end; other++) {
        /* Its own timer starts only after this hold, and its own child ends only after it. */
        bool waits_for_it = other == entry && entry->action == LOOP_SPAWNS;
        bool is_later = other > entry && other->tid == entry->tid &&
                        entry->action != LOOP_SUBMITS && entry->action != LOOP_SPAWNS;
        uint64_t length = length_to_outlast(other, ns, near->last_ns);
        if (length && !waits_for_it && !is_later)
            buffer_append(out, &length, sizeof length);
    }
    buffer_append(out, &(uint64_t){0}, sizeof(uint64_t));
    qsort(out->data, BUFFER_COUNT(out, uint64_t), sizeof(uint64_t), compare_lengths);
}

static bool has_conflict(const struct loop_entry *entry, const struct neighbourhood *near) {
    for (const struct loop_entry *other = near->first; other < near->end; other++)
        if (other->place != entry->place && loop_entries_conflict(entry, other))
            return true;
    return false;
}

static void add_delays(struct source_suspects *out, const struct loop_entry *entry,
                       const struct neighbourhood *near, double weight) {
    AUTO_BUFFER struct buffer list = {0};
    list_lengths(&list, entry, near);
    const uint64_t *lengths = (const uint64_t *)list.data;
    size_t count = BUFFER_COUNT(&list, *lengths);
    string_list_add(&out->paths, entry->hold.thread);
    struct source_suspect suspect = {entry->hold, .weight = weight};
    suspect.hold.thread = out->paths.items[out->paths.count - 1];
    for (size_t i = 0; i < count; i++) {
        if (i >= MOST_LENGTHS && lengths[i])
            continue;
        suspect.hold.min_ns = lengths[i];
        suspect.key = suspect.site =
            hash_number(hash_number(entry->place, entry->site), out->list.size);
        buffer_append(&out->list, &suspect, sizeof suspect);
        suspect.weight = weight * SHORTER_DISCOUNT;
    }
}

static int compare_suspects(const void *a, const void *b) {
    const struct source_suspect *first = a;
    const struct source_suspect *second = b;
    return (first->weight < second->weight) - (first->weight > second->weight)
               ?: (first->site > second->site) - (first->site < second->site);
}

void loop_delays_find(struct source_suspects *out, const struct loop_log *log, size_t first) {
    AUTO_U64_MAP struct u64_map repeats = {0};
    AUTO_U64_MAP struct u64_map kinds = {0}; /* of call that each place has made */
    size_t count = 0;
    const struct loop_entry *entries = loop_log_entries(log, &count);
    for (size_t i = first; i < count; i++) {
        const struct loop_entry *entry = &entries[i];
        if (!entry->hold.thread)
            continue;
        struct neighbourhood near = {&entries[i > NEIGHBOURS ? i - NEIGHBOURS : 0],
                                     &entries[i + NEIGHBOURS < count ? i + NEIGHBOURS : count],
                                     log->last_ns};
        uint64_t repeat = (*u64_map_at(&repeats, hash_number(entry->place, entry->site)))++;
        uint64_t *earlier = u64_map_at(&kinds, hash_number(entry->place, entry->action));
        *earlier += repeat == 0;
        double weight = weights[entry->action] * pow(SAME_LINE_DISCOUNT, (double)*earlier - 1) /
                        (double)(1 + repeat * repeat) * (entry->is_own ? 1 : FOREIGN_DISCOUNT) *
                        (has_conflict(entry, &near) ? CONFLICT_FACTOR : 1);
        if (repeat < MOST_REPEATS || (repeat & (repeat - 1)) == 0)
            add_delays(out, entry, &near, weight);
    }
    if (out->list.size)
        qsort(out->list.data, BUFFER_COUNT(&out->list, struct source_suspect),
              sizeof(struct source_suspect), compare_suspects);
}
