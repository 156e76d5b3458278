#include "search/narrow.h"

#include "search/pace.h"

enum { FEWEST_RUNS = 100, MOST_RUNS = 6000, STALL_HALVINGS = 6 };

/* What narrowing may spend, in instructions so that it ends alike everywhere: about a minute. */
#define ALLOWANCE 60000000000ULL
#define RUN_OVERHEAD 1000000ULL

struct narrowing {
    struct trial *best;
    const struct trial_rules *rules;
    struct runner *runner;
    uint64_t runs, spent;
    bool failed; /* and `err` says why */
    struct error *err;
};

/* Holds from before the branch are not the trial's. */
static size_t inherited(const struct narrowing *narrowing) {
    return narrowing->rules->branch ? narrowing->rules->branch->holds : 0;
}

static const struct decision *best_holds(const struct narrowing *narrowing) {
    return narrowing->best->recording.record.applied.items + inherited(narrowing);
}

static size_t best_count(const struct narrowing *narrowing) {
    return narrowing->best->recording.record.applied.count - inherited(narrowing);
}

static struct holds copy_of_best(const struct narrowing *narrowing) {
    struct holds copy = {0};
    holds_add_all(&copy, best_holds(narrowing), best_count(narrowing));
    return copy;
}

static bool may_go_on(const struct narrowing *narrowing) {
    return !narrowing->failed && narrowing->runs < MOST_RUNS &&
           (narrowing->runs < FEWEST_RUNS || narrowing->spent < ALLOWANCE);
}

/* Takes over `holds`, and makes them the best if they fail alike. */
static bool attempt(struct narrowing *narrowing, struct holds holds) {
    const struct trial_rules *rules = narrowing->rules;
    AUTO_TRIAL struct trial trial = {.holds = holds, .timeout_ns = narrowing->best->timeout_ns};
    if (!may_go_on(narrowing))
        return false;
    narrowing->runs++;
    narrowing->failed = !trial_run(&trial, rules, narrowing->runner, narrowing->err);
    if (narrowing->failed)
        return false;
    narrowing->spent += RUN_OVERHEAD + trial.recording.record.ending.instructions -
                        (rules->branch ? rules->branch->at.instructions : 0);
    if (!verdict_alike(&trial.verdict, &narrowing->best->verdict))
        return false;
    struct trial worse = *narrowing->best;
    *narrowing->best = trial;
    trial = worse;
    return true;
}

/* With `widen`, the holds that remain may last until the others block: a hold that a bound cut
 * short can need a second to finish its work. */
static bool attempt_without(struct narrowing *narrowing, size_t first, size_t count, bool widen) {
    struct holds holds = copy_of_best(narrowing);
    holds_remove(&holds, first, count);
    uint64_t longest = pace_longest_hold(narrowing->rules->unperturbed);
    bool widened = false;
    for (size_t i = 0; widen && i < holds.count; i++) {
        widened = widened || holds.items[i].max_ns < longest;
        holds.items[i].max_ns = holds.items[i].max_ns < longest ? longest : holds.items[i].max_ns;
    }
    if (widen && !widened) {
        holds_free(&holds);
        return false;
    }
    return attempt(narrowing, holds);
}

/* Once the harm is done, later holds are of no account, and dropping them moves no earlier one. */
static void drop_tail(struct narrowing *narrowing) {
    for (size_t too_few = 0; too_few + 1 < best_count(narrowing) && may_go_on(narrowing);) {
        size_t kept = too_few + (best_count(narrowing) - too_few) / 2;
        if (!attempt_without(narrowing, kept, best_count(narrowing) - kept, false))
            too_few = kept;
    }
}

/* Adds `more` of the `candidates` before `end` to those chosen, in every way, latest first. */
static bool keep_among(struct narrowing *narrowing, const struct holds *candidates, size_t end,
                       size_t more, struct holds *chosen) {
    if (more == 0) {
        struct holds holds = {0};
        holds_add_all(&holds, chosen->items, chosen->count);
        return attempt(narrowing, holds);
    }
    for (bool kept = false; end >= more && may_go_on(narrowing); end--) {
        holds_add(chosen, &candidates->items[end - 1]);
        kept = keep_among(narrowing, candidates, end - 1, more - 1, chosen);
        holds_remove(chosen, chosen->count - 1, 1);
        if (kept)
            return true;
    }
    return false;
}

/* Holds that take turns lean on each other, so that none can go alone although few are needed. */
static bool keep_few(struct narrowing *narrowing, size_t count) {
    static const size_t latest[] = {[1] = 24, [2] = 20, [3] = 16, [4] = 12};
    if (count >= best_count(narrowing))
        return false;
    CLEANUP(holds_free) struct holds candidates = copy_of_best(narrowing);
    CLEANUP(holds_free) struct holds chosen = {0};
    if (candidates.count > latest[count])
        holds_remove(&candidates, 0, candidates.count - latest[count]);
    return keep_among(narrowing, &candidates, candidates.count, count, &chosen);
}

/* Tries without each group of `size` holds. Later holds go first, as they
 * cannot disturb earlier ones. Returns whether any went. */
static bool drop_groups(struct narrowing *narrowing, size_t size, bool widen) {
    bool dropped = false;
    for (size_t end = best_count(narrowing); end >= size; end = end > size ? end - size : 0) {
        end = end < best_count(narrowing) ? end : best_count(narrowing);
        if (size < best_count(narrowing) && end >= size)
            dropped = attempt_without(narrowing, end - size, size, widen) || dropped;
    }
    return dropped;
}

/* Two holds can undo each other, wherever they are, so that neither can go alone. */
static bool drop_pair(struct narrowing *narrowing) {
    enum { MAX_PAIRED = 8 };
    size_t count = best_count(narrowing);
    for (size_t second = 1; count > 2 && count <= MAX_PAIRED && second < count; second++) {
        for (size_t first = 0; first < second; first++) {
            struct holds holds = copy_of_best(narrowing);
            holds_remove(&holds, second, 1);
            holds_remove(&holds, first, 1);
            if (attempt(narrowing, holds))
                return true;
        }
    }
    return false;
}

/* One hold may only set the kernel's scheduler up to switch soon after the next. Then a single
 * hold, a system call or two later than that one, does the work of both. */
static bool merge_neighbours(struct narrowing *narrowing) {
    enum { MAX_MERGED = 4, MAX_LATER_CALLS = 3 };
    for (size_t i = 0; i + 1 < best_count(narrowing) && best_count(narrowing) <= MAX_MERGED; i++) {
        if (best_holds(narrowing)[i + 1].place != DECISION_AFTER_SYSTEM_CALL)
            continue;
        for (uint64_t later = 1; later <= MAX_LATER_CALLS; later++) {
            struct holds holds = copy_of_best(narrowing);
            holds_remove(&holds, i, 1);
            struct decision *hold = &holds.items[i];
            hold->count += later;
            hold->instructions = 0;
            hold->max_ns = hold->min_ns + pace_longest_hold(narrowing->rules->unperturbed);
            if (attempt(narrowing, holds))
                return true;
        }
    }
    return false;
}

/* How long a stall has to be says how likely the failure is. */
static void shorten_stall(struct narrowing *narrowing, size_t index) {
    uint64_t too_short = 0;
    for (size_t round = 0; round <= STALL_HALVINGS && index < best_count(narrowing); round++) {
        uint64_t enough = best_holds(narrowing)[index].min_ns;
        if (enough <= too_short)
            return;
        uint64_t length = round ? too_short + (enough - too_short) / 2 : 0;
        struct holds holds = copy_of_best(narrowing);
        holds.items[index].max_ns -= enough - length;
        holds.items[index].min_ns = length;
        if (!attempt(narrowing, holds))
            too_short = length;
    }
}

bool narrow_trial(struct trial *trial, const struct trial_rules *rules, struct runner *runner,
                  uint64_t *runs, struct error *err) {
    struct narrowing narrowing = {trial, rules, runner, .err = err};
    drop_tail(&narrowing);
    keep_few(&narrowing, 1);
    for (size_t size = best_count(&narrowing) / 2; size > 1; size /= 2)
        drop_groups(&narrowing, size, false);
    while (drop_groups(&narrowing, 1, false) || drop_groups(&narrowing, 1, true) ||
           keep_few(&narrowing, 2) || keep_few(&narrowing, 3) || keep_few(&narrowing, 4) ||
           drop_pair(&narrowing) || merge_neighbours(&narrowing))
        continue;
    *runs += narrowing.runs;
    narrowing.runs = 0;
    for (size_t i = 0; i < best_count(&narrowing); i++)
        shorten_stall(&narrowing, i);
    /* The run is the same without the holds that it never reached, but its id is not. */
    if (trial->holds.count > best_count(&narrowing)) {
        *runs += narrowing.runs;
        narrowing.runs = 0;
        attempt(&narrowing, copy_of_best(&narrowing));
    }
    *runs += narrowing.runs;
    return !narrowing.failed;
}
