#include "gc/remove.h"

#include "base/u64_map.h"
#include "run/bookmarks.h"
#include "run/needs.h"
#include "store/claim.h"
#include "store/names.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { CLAIMED, UNCLAIMED };

struct member {
    struct digest id;
    bool sound; /* its record could be read, and gave what follows */
    struct digest parent, trace;
    size_t depth; /* how many ancestors it has */
    struct outcome outcome;
    struct digest machine_hash;
    uint64_t recorded_ns;
    bool in_family, doomed;
};

/* Every run in the home, each after its ancestors. Claims are held for as long as it exists. */
struct verdict_counts {
    const struct store *store;
    struct member *members;
    size_t count;
    struct u64_map places; /* from an id to one more than its index */
    struct u64_map
        claimed; /* of runs and of their traces, as they were before any record was read */
};

static void verdict_counts_free(struct verdict_counts *census) {
    store_admit_claims(census->store);
    u64_map_free(&census->places);
    u64_map_free(&census->claimed);
    free(census->members);
}

static struct member *find(const struct verdict_counts *census, const struct digest *id) {
    uint64_t place = u64_map_get(&census->places, digest_key(id));
    return place && digest_equal(&census->members[place - 1].id, id) ? &census->members[place - 1]
                                                                     : NULL;
}

static struct member *parent_of(const struct verdict_counts *census, const struct member *member) {
    return member->depth ? find(census, &member->parent) : NULL;
}

static struct member describe(const struct store *store, const struct digest *id) {
    AUTO_RECORD struct run_record record = {0};
    struct error ignored;
    struct member member = {*id, .sound = record_load(&record, store, id, &ignored)};
    if (!member.sound)
        return member;
    record_parent(&record, &member.parent);
    member.trace = record.trace;
    member.depth = record.spec.forks.count;
    member.outcome = record.ending.outcome;
    member.machine_hash = record.ending.machine_hash;
    member.recorded_ns = record.recorded_ns;
    return member;
}

static int compare_eldest_first(const void *left, const void *right) {
    const struct member *a = left;
    const struct member *b = right;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    if (a->recorded_ns != b->recorded_ns)
        return a->recorded_ns < b->recorded_ns ? -1 : 1;
    return memcmp(&a->id, &b->id, sizeof a->id);
}

static bool note_claims(struct verdict_counts *census, enum store_folder folder,
                        enum claim_kind kind, struct error *err) {
    AUTO_FREE struct digest *names = NULL;
    size_t count = 0;
    if (!store_list(census->store, folder, &names, &count, err))
        return false;
    for (size_t i = 0; i < count; i++)
        *u64_map_at(&census->claimed, digest_key(&names[i])) =
            store_is_claimed(census->store, kind, &names[i]) ? CLAIMED : UNCLAIMED;
    return true;
}

/* What has appeared since claims were noted is somebody's work in progress. */
static bool is_unclaimed(const struct verdict_counts *census, const struct digest *name) {
    return u64_map_get(&census->claimed, digest_key(name)) == UNCLAIMED;
}

static bool take_census(struct verdict_counts *census, struct error *err) {
    AUTO_FREE struct digest *ids = NULL;
    if (!store_hold_claims(census->store, err) ||
        !note_claims(census, STORE_RUNS, CLAIM_RUN, err) ||
        !note_claims(census, STORE_BLOBS, CLAIM_FILE, err) ||
        !store_list(census->store, STORE_RUNS, &ids, &census->count, err))
        return false;
    census->members = memory_new(census->count, sizeof *census->members);
    for (size_t i = 0; i < census->count; i++)
        census->members[i] = describe(census->store, &ids[i]);
    qsort(census->members, census->count, sizeof *census->members, compare_eldest_first);
    for (size_t i = 0; i < census->count; i++)
        *u64_map_at(&census->places, digest_key(&census->members[i].id)) = i + 1;
    return true;
}

static bool mark_family(struct verdict_counts *census, const struct digest *runs, size_t count,
                        struct error *err) {
    char name[DIGEST_HEX_SIZE];
    for (size_t i = 0; i < count; i++) {
        struct member *member = find(census, &runs[i]);
        if (!member)
            return error_set(err, "there is no run '%s' in %s", names_shorten(&runs[i], name),
                             store_home(census->store));
        member->in_family = true;
    }
    for (size_t i = 0; i < census->count; i++) {
        const struct member *parent = parent_of(census, &census->members[i]);
        census->members[i].in_family |= parent && parent->in_family;
    }
    return true;
}

static bool check_unused(const struct verdict_counts *census, struct error *err) {
    char name[DIGEST_HEX_SIZE];
    for (size_t i = 0; i < census->count; i++) {
        const struct member *member = &census->members[i];
        if (!member->doomed || is_unclaimed(census, &member->id))
            continue;
        error_set(err, "another command is using run %s, so nothing was removed",
                  names_shorten(&member->id, name));
        err->code = EBUSY;
        return error_hint(err, "try again when that command has ended");
    }
    return true;
}

/* If that cannot be written, as on a full disk, there is no last run. */
static bool move_last(const struct verdict_counts *census, struct error *err) {
    struct digest id;
    const struct member *last =
        names_resolve(census->store, "last", &id, err) ? find(census, &id) : NULL;
    if (last && !last->doomed)
        return true;
    const struct member *newest = NULL;
    for (size_t i = 0; i < census->count; i++) {
        const struct member *member = &census->members[i];
        if (member->sound && !member->doomed &&
            (!newest || member->recorded_ns > newest->recorded_ns))
            newest = member;
    }
    return (newest && names_set_last(census->store, &newest->id, err)) ||
           names_forget_last(census->store, err);
}

static bool remove_file(const struct store *store, enum store_folder folder,
                        const struct digest *name, bool dry_run, struct file_total *total,
                        struct error *err) {
    AUTO_FREE char *path = store_path(store, folder, name);
    return file_remove(path, dry_run, total, err);
}

/* A trace may be another run's too, or even its standard input. */
static bool remove_traces(const struct verdict_counts *census, bool dry_run,
                          struct file_total *total, struct error *err) {
    AUTO_U64_MAP struct u64_map spared = {0};
    for (size_t i = 0; i < census->count; i++) {
        AUTO_RECORD struct run_record record = {0};
        if (census->members[i].doomed)
            continue;
        if (!record_load(&record, census->store, &census->members[i].id, err))
            return true;
        struct needs needs = needs_of(&record, true);
        for (size_t j = 0; j < needs.count; j++)
            *u64_map_at(&spared, digest_key(&needs.items[j].digest)) = 1;
    }
    for (size_t i = 0; i < census->count; i++) {
        const struct member *member = &census->members[i];
        if (member->doomed && is_unclaimed(census, &member->trace) &&
            (*u64_map_at(&spared, digest_key(&member->trace)))++ == 0 &&
            !remove_file(census->store, STORE_BLOBS, &member->trace, dry_run, total, err))
            return false;
    }
    return true;
}

static bool remove_doomed(struct removal *out, const struct verdict_counts *census, bool dry_run,
                          struct error *err) {
    struct file_total total = {0};
    if (!check_unused(census, err) || (!dry_run && !move_last(census, err)))
        return false;
    out->runs = memory_new(census->count, sizeof *out->runs);
    for (size_t i = census->count; i-- > 0;) {
        const struct member *member = &census->members[i];
        if (!member->doomed)
            continue;
        if (!remove_file(census->store, STORE_RUNS, &member->id, dry_run, &total, err) ||
            !remove_file(census->store, STORE_KEYFRAMES, &member->id, dry_run, &total, err) ||
            !remove_file(census->store, STORE_BOOKMARKS, &member->id, dry_run, &total, err))
            return false;
        out->runs[out->count++] = member->id;
    }
    bool ok = remove_traces(census, dry_run, &total, err);
    out->bytes = total.bytes;
    return ok;
}

bool removal_remove(struct removal *out, const struct store *store, const struct digest *runs,
                    size_t count, bool dry_run, struct error *err) {
    *out = (struct removal){0};
    CLEANUP(verdict_counts_free) struct verdict_counts census = {.store = store};
    if (!take_census(&census, err) || !mark_family(&census, runs, count, err))
        return false;
    for (size_t i = 0; i < census.count; i++)
        census.members[i].doomed = census.members[i].in_family;
    return remove_doomed(out, &census, dry_run, err);
}

/* Events say that a file was written, but not with what. The machine's memory holds that. */
static uint64_t key_of(const struct member *member) {
    uint64_t outcome = hash_number(member->outcome.kind, (uint64_t)member->outcome.code);
    return hash_number(hash_number(digest_key(&member->trace), digest_key(&member->machine_hash)),
                       outcome);
}

static bool has_bookmarks(const struct store *store, const struct member *member) {
    AUTO_BOOKMARKS struct bookmarks list;
    struct error ignored;
    return !bookmarks_load(&list, store, &member->id, &ignored) || list.count > 0;
}

bool removal_prune(struct removal *out, const struct store *store, const struct digest *run,
                   bool dry_run, struct error *err) {
    *out = (struct removal){0};
    CLEANUP(verdict_counts_free) struct verdict_counts census = {.store = store};
    if (!take_census(&census, err) || !mark_family(&census, run, 1, err))
        return false;
    AUTO_U64_MAP struct u64_map seen = {0};
    for (size_t i = 0; i < census.count; i++) {
        struct member *member = &census.members[i];
        member->doomed = member->in_family && (*u64_map_at(&seen, key_of(member)))++ > 0 &&
                         !has_bookmarks(store, member);
    }
    for (size_t i = census.count; i-- > 0;) {
        struct member *parent = parent_of(&census, &census.members[i]);
        if (parent && !census.members[i].doomed)
            parent->doomed = false;
    }
    return remove_doomed(out, &census, dry_run, err);
}

void removal_free(struct removal *removal) {
    free(removal->runs);
    *removal = (struct removal){0};
}
