#include "search/minimize/narrow.h"

#include "search/minimize/narrowing.h"
#include "search/strategy/hold_bounds.h"

enum { STALL_HALVINGS = 6 };

/* With `widen`, the holds that remain may last until the others block: a hold that a bound cut
 * short can need a second to finish its work. */
static bool attempt_without(struct narrowing *narrowing, size_t first, size_t count, bool widen) {
    struct holds holds = narrowing_copy(narrowing);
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
    return narrowing_attempt(narrowing, holds);
}

/* Once the harm is done, later holds are of no account, and dropping them moves no earlier one. */
static void drop_tail(struct narrowing *narrowing) {
    for (size_t too_few = 0;
         too_few + 1 < narrowing_count(narrowing) && narrowing_may_go_on(narrowing);) {
        size_t kept = too_few + (narrowing_count(narrowing) - too_few) / 2;
        if (!attempt_without(narrowing, kept, narrowing_count(narrowing) - kept, false))
            too_few = kept;
    }
}

/* Adds `more` of the `candidates` before `end` to those chosen, in every way, latest first. */
static bool keep_among(struct narrowing *narrowing, const struct holds *candidates, size_t end,
                       size_t more, struct holds *chosen) {
    if (more == 0) {
        struct holds holds = {0};
        holds_add_all(&holds, chosen->items, chosen->count);
        return narrowing_attempt(narrowing, holds);
    }
    for (bool kept = false; end >= more && narrowing_may_go_on(narrowing); end--) {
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
    static const size_t latest[] = {[1] = 24, [2] = 20, [3] = 16};
    if (count >= narrowing_count(narrowing))
        return false;
    CLEANUP(holds_free) struct holds candidates = narrowing_copy(narrowing);
    CLEANUP(holds_free) struct holds chosen = {0};
    if (candidates.count > latest[count])
        holds_remove(&candidates, 0, candidates.count - latest[count]);
    return keep_among(narrowing, &candidates, candidates.count, count, &chosen);
}

/* Tries without each group of `size` holds. Later holds go first, as they
 * cannot disturb earlier ones. Returns whether any went. */
static bool drop_groups(struct narrowing *narrowing, size_t size, bool widen) {
    bool dropped = false;
    for (size_t end = narrowing_count(narrowing); end >= size; end = end > size ? end - size : 0) {
        end = end < narrowing_count(narrowing) ? end : narrowing_count(narrowing);
        if (size < narrowing_count(narrowing) && end >= size)
            dropped = attempt_without(narrowing, end - size, size, widen) || dropped;
    }
    return dropped;
}

/* Two holds can undo each other, wherever they are, so that neither can go alone. */
static bool drop_pair(struct narrowing *narrowing) {
    enum { MAX_PAIRED = 8 };
    size_t count = narrowing_count(narrowing);
    for (size_t second = 1; count > 2 && count <= MAX_PAIRED && second < count; second++) {
        for (size_t first = 0; first < second; first++) {
            struct holds holds = narrowing_copy(narrowing);
            holds_remove(&holds, second, 1);
            holds_remove(&holds, first, 1);
            if (narrowing_attempt(narrowing, holds))
                return true;
        }
    }
    return false;
}

/* How long a stall has to be says how likely the failure is. */
static void shorten_stall(struct narrowing *narrowing, size_t index) {
    uint64_t too_short = 0;
    for (size_t round = 0; round <= STALL_HALVINGS && index < narrowing_count(narrowing); round++) {
        uint64_t enough = narrowing_holds(narrowing)[index].min_ns;
        if (enough <= too_short)
            return;
        uint64_t length = round ? too_short + (enough - too_short) / 2 : 0;
        struct holds holds = narrowing_copy(narrowing);
        holds.items[index].max_ns -= enough - length;
        holds.items[index].min_ns = length;
        if (!narrowing_attempt(narrowing, holds))
            too_short = length;
    }
}

/* Stalls add up, so one that is as long as all of them may do. */
static bool pool_stalls(struct narrowing *narrowing) {
    enum { MOST_TRIED = 16 };
    size_t count = narrowing_count(narrowing);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += narrowing_holds(narrowing)[i].min_ns;
    for (size_t i = 0; total && count > 1 && i < count && i < MOST_TRIED; i++) {
        struct holds holds = {0};
        struct decision hold = narrowing_holds(narrowing)[count - 1 - i];
        hold.max_ns += total - hold.min_ns;
        hold.min_ns = total;
        holds_add(&holds, &hold);
        if (narrowing_attempt(narrowing, holds))
            return true;
    }
    return false;
}

static void shorten_list(struct narrowing *narrowing) {
    drop_tail(narrowing);
    keep_few(narrowing, 1);
    for (size_t size = narrowing_count(narrowing) / 2; size > 1; size /= 2)
        drop_groups(narrowing, size, false);
    while (drop_groups(narrowing, 1, false) || drop_groups(narrowing, 1, true) ||
           pool_stalls(narrowing) || keep_few(narrowing, 2) || keep_few(narrowing, 3) ||
           drop_pair(narrowing))
        continue;
    narrowing_replace(narrowing);
    narrowing_renew(narrowing);
    narrowing_postpone(narrowing);
    drop_groups(narrowing, 1, false);
}

/* To be sure of a livelock takes billions of instructions. So it is narrowed with little patience,
 * and only the result gets all of it. Returns whether that stood. */
static bool shorten_hastily(struct narrowing *narrowing) {
    AUTO_TRIAL struct trial best = {.timeout_ns = narrowing->best->timeout_ns};
    struct narrowing hasty = *narrowing;
    hasty.best = &best;
    hasty.hang = &narrowing->best->verdict;
    bool hangs = narrowing_attempt(&hasty, narrowing_copy(narrowing));
    if (hangs)
        shorten_list(&hasty);
    narrowing->all_runs = hasty.all_runs;
    narrowing->failed = hasty.failed;
    return hangs && narrowing_attempt(narrowing, narrowing_copy(&hasty));
}

bool narrow_trial(struct trial *trial, const struct trial_rules *rules, struct runner *runner,
                  const struct buffer *points, uint64_t *runs, struct error *err) {
    struct narrowing narrowing = {trial, rules, runner, points, .err = err};
    if (!trial->timeout_ns || !shorten_hastily(&narrowing))
        shorten_list(&narrowing);
    narrowing_renew(&narrowing);
    for (size_t i = 0; i < narrowing_count(&narrowing); i++)
        shorten_stall(&narrowing, i);
    /* The run is the same without the holds that it never reached, but its id is not. */
    narrowing_renew(&narrowing);
    if (trial->holds.count > narrowing_count(&narrowing))
        narrowing_attempt(&narrowing, narrowing_copy(&narrowing));
    *runs += narrowing.all_runs;
    return !narrowing.failed;
}
