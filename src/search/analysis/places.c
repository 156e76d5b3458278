#include "search/analysis/places.h"

#include "base/u64_map.h"
#include "search/analysis/calls.h"
#include "search/analysis/sampling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

/* Weights, relative to 1 for an ordinary call or instruction. They are guesses, so none is 0. */
#define WEIGHT_PRIVATE_CALL 0.03
#define WEIGHT_QUERY_CALL 0.4
#define WEIGHT_NOT_FIRST 1e-6
#define WEIGHT_LOADER 0.02
#define WEIGHT_THREAD_SETUP 0.05
#define WEIGHT_OWN_MEMORY 0.02 /* inside a process that has one thread */
/* While no other thread could run, as when a shell waits for a child. Among threads this counts for
 * less, since another hold soon changes it. */
#define WEIGHT_ALONE_PROCESS 0.1
#define WEIGHT_ALONE_THREAD 0.5
#define REPETITION_DISCOUNT 0.6 /* N equal segments together weigh N^(1 - this) */

#define LONGEST_HOLD_NS (5 * NS_PER_SECOND)

/* A segment's weight grows with its length up to this many instructions, and then
 * logarithmically. */
enum { SHORT_SEGMENT = 400 };

/* Segments between these pairs of calls are the C library making or ending a thread. */
enum { THREAD_START = -2 };
static const int32_t thread_setup_calls[][2] = {
    {SYS_mmap, SYS_mprotect},
    {SYS_mprotect, SYS_rt_sigprocmask},
    {SYS_rt_sigprocmask, SYS_clone},
    {SYS_rt_sigprocmask, SYS_clone3},
    {SYS_clone, SYS_rt_sigprocmask},
    {SYS_clone3, SYS_rt_sigprocmask},
    {THREAD_START, SYS_rseq},
    {THREAD_START, SYS_set_robust_list},
    {SYS_rseq, SYS_set_robust_list},
    {SYS_set_robust_list, SYS_rt_sigprocmask},
    {SYS_rt_sigprocmask, SYS_madvise},
    {SYS_madvise, SYS_exit},
    {SYS_mmap, SYS_munmap},
    {SYS_munmap, SYS_munmap},
    {SYS_munmap, SYS_mprotect},
};

static bool is_thread_setup(int32_t before, int32_t after) {
    for (size_t i = 0; i < ARRAY_LENGTH(thread_setup_calls); i++)
        if (thread_setup_calls[i][0] == before && thread_setup_calls[i][1] == after)
            return true;
    return false;
}

static double weight_of_call(int32_t call) {
    static const double weights[] = {
        [CALL_PRIVATE] = WEIGHT_PRIVATE_CALL, [CALL_QUERY] = WEIGHT_QUERY_CALL, [CALL_SHARED] = 1};
    return weights[calls_reach(call)];
}

static double weight_of_length(uint64_t instructions) {
    double relative = (double)instructions / SHORT_SEGMENT;
    return relative <= 1 ? relative : 1 + log10(relative);
}

/* What is known of a thread, up to the segment being weighed. */
struct thread_state {
    uint64_t name_key;
    bool has_siblings; /* in its process, at some time */
    int32_t last_call;
    struct loading loading;
    double last_call_weight;
    double total[PLACE_KIND_COUNT];
};

static struct thread_state *begin_threads(const struct machine_profile *profile) {
    struct thread_state *threads = memory_new(profile->thread_count, sizeof *threads);
    AUTO_U64_MAP struct u64_map per_process = {0};
    for (size_t i = 0; i < profile->thread_count; i++)
        ++*u64_map_at(&per_process, profile->threads[i].pid);
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct machine_thread *thread = &profile->threads[i];
        threads[i] = (struct thread_state){
            .name_key = hash_bytes(0, thread->name, strnlen(thread->name, ABI_NAME_SIZE)),
            .has_siblings = u64_map_get(&per_process, thread->pid) > 1,
            .last_call = THREAD_START,
            .last_call_weight = 1,
        };
    }
    return threads;
}

/* Puts the segment's own weights in `running`. balance() then makes them cumulative. */
static struct weighted_segment weigh(struct thread_state *thread,
                                     const struct machine_segment *segment) {
    if (thread->last_call == SYS_execve)
        loading_begin(&thread->loading, segment->rip);
    double stage =
        loading_follow(&thread->loading, segment->system_call, segment->rip) ? WEIGHT_LOADER : 1;
    double start = thread->last_call_weight / 2;
    double end = weight_of_call(segment->system_call);
    thread->last_call_weight = stage * end;
    double alone = thread->has_siblings ? WEIGHT_ALONE_THREAD : WEIGHT_ALONE_PROCESS;
    double concurrency = segment->others_runnable ? 1 : alone;
    double sharing = thread->has_siblings ? 1 : WEIGHT_OWN_MEMORY;
    if (is_thread_setup(thread->last_call, segment->system_call))
        sharing *= WEIGHT_THREAD_SETUP;
    thread->last_call = segment->system_call;

    uint64_t site = hash_number(hash_number(thread->name_key, segment->rip), segment->system_call);
    return (struct weighted_segment){
        .thread = segment->thread,
        .count = segment->count,
        .instructions = segment->instructions,
        .behaviour = hash_number(site, segment->instructions),
        .start_share = (float)(start / (start + end)),
        .running =
            {
                [PLACE_EDGE] = stage * concurrency * (start + end),
                [PLACE_INSIDE] =
                    stage * concurrency * sharing * weight_of_length(segment->instructions),
                [PLACE_STALL] = stage * (start + end),
                [PLACE_START] = segment->count == 0 ? 1 : WEIGHT_NOT_FIRST,
            },
    };
}

/* Discounts repeated segments and busy threads, so that something that happens once is still
 * drawn. */
static void balance(struct places *places, struct thread_state *threads) {
    AUTO_U64_MAP struct u64_map repeats = {0};
    for (size_t i = 0; i < places->count; i++)
        ++*u64_map_at(&repeats, places->segments[i].behaviour);
    for (size_t i = 0; i < places->count; i++) {
        struct weighted_segment *segment = &places->segments[i];
        double discount =
            pow((double)u64_map_get(&repeats, segment->behaviour), REPETITION_DISCOUNT);
        for (size_t kind = 0; kind < PLACE_KIND_COUNT; kind++) {
            segment->running[kind] /= discount;
            threads[segment->thread].total[kind] += segment->running[kind];
        }
    }
    for (size_t i = 0; i < places->count; i++) {
        struct weighted_segment *segment = &places->segments[i];
        for (size_t kind = 0; kind < PLACE_KIND_COUNT; kind++) {
            segment->running[kind] /= sqrt(1 + threads[segment->thread].total[kind]);
            segment->running[kind] += i ? segment[-1].running[kind] : 0;
        }
    }
}

void places_from_profile(struct places *out, const struct machine_profile *profile) {
    *out = (struct places){.segments = memory_new(profile->segment_count, sizeof *out->segments)};
    for (size_t i = 0; i < profile->thread_count; i++)
        string_list_add(&out->paths, profile->threads[i].path);
    AUTO_FREE struct thread_state *threads = begin_threads(profile);
    for (size_t i = 0; i < profile->segment_count; i++) {
        const struct machine_segment *segment = &profile->segments[i];
        out->segments[out->count] = weigh(&threads[segment->thread], segment);
        out->count += segment->others_alive > 0 && segment->instructions > 0;
        out->has_sleeps = out->has_sleeps || calls_sleeps(segment->system_call);
        out->has_threads = out->has_threads || threads[segment->thread].has_siblings;
    }
    out->segments = memory_resize(out->segments, out->count, sizeof *out->segments);
    balance(out, threads);
}

void places_free(struct places *places) {
    string_list_free(&places->paths);
    free(places->segments);
    *places = (struct places){0};
}

static size_t draw_segment(const struct places *places, enum place_kind kind,
                           struct segment_range range, struct random *random) {
    double below = range.first ? places->segments[range.first - 1].running[kind] : 0;
    double above = places->segments[range.end - 1].running[kind];
    double wanted = below + (above - below) * random_fraction(random);
    size_t low = range.first;
    for (size_t high = range.end - 1; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (places->segments[middle].running[kind] <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Favours the ends of a long segment, because threads mostly use shared memory just after they wake
 * and just before they wake another. */
static uint64_t draw_inside(uint64_t length, struct random *random) {
    enum { NEAREST_EDGE_SCALE = 32 };
    if (length <= SHORT_SEGMENT || random_below(random, 2))
        return random_below(random, length);
    uint64_t distance = random_below(random, random_magnitude(random, NEAREST_EDGE_SCALE, length));
    return random_below(random, 2) ? distance : length - 1 - distance;
}

static const struct weighted_segment *enter_segment(const struct places *places, size_t index,
                                                    struct decision *out) {
    const struct weighted_segment *segment = &places->segments[index];
    out->thread = places->paths.items[segment->thread];
    out->place = DECISION_AFTER_SYSTEM_CALL;
    out->count = segment->count;
    out->instructions = 0;
    return segment;
}

size_t places_draw(const struct places *places, enum place_kind kind, struct segment_range range,
                   struct random *random, struct decision *out) {
    size_t index = draw_segment(places, kind, range, random);
    const struct weighted_segment *segment = enter_segment(places, index, out);
    if (kind == PLACE_INSIDE)
        out->instructions = draw_inside(segment->instructions, random);
    else if (kind == PLACE_START || random_fraction(random) < segment->start_share)
        out->instructions = 0;
    else
        out->instructions = segment->instructions - 1;
    return index;
}

/* A turn is a series of consecutive segments of one thread. Finds the last turn before `end` that
 * is not `thread`'s. */
static bool find_turn(const struct places *places, size_t end, uint32_t thread,
                      struct segment_range *out) {
    while (end > 0 && places->segments[end - 1].thread == thread)
        end--;
    size_t first = end;
    while (first > 0 && places->segments[first - 1].thread == places->segments[end - 1].thread)
        first--;
    if (first < end)
        *out = (struct segment_range){first, end};
    return first < end;
}

bool places_draw_earlier(const struct places *places, size_t index, struct random *random,
                         struct decision *out) {
    enum { ONE_IN = 3 };
    uint32_t thread = places->segments[index].thread;
    struct segment_range turn;
    if (!find_turn(places, index, thread, &turn))
        return false;
    while (random_below(random, ONE_IN) == 0 && find_turn(places, turn.first, thread, &turn))
        continue;
    if (random_below(random, ONE_IN) == 0)
        places_draw(places, places->has_threads ? PLACE_INSIDE : PLACE_EDGE, turn, random, out);
    else
        enter_segment(places, turn.first, out);
    return true;
}

static uint64_t busy_ns(const struct run_record *run) {
    const struct run_ending *ending = &run->ending;
    uint64_t working =
        time_model_elapsed(run->spec.time_model, ending->instructions, ending->steps);
    return working < ending->virtual_ns ? working : ending->virtual_ns;
}

uint64_t longest_hold_ns(const struct run_record *unperturbed) {
    uint64_t enough = busy_ns(unperturbed) + NS_PER_MS;
    return enough < LONGEST_HOLD_NS ? enough : LONGEST_HOLD_NS;
}

/* A wait with a timeout shows only as idle time, but a sleep may also pass while other threads
 * work. */
uint64_t longest_sleep_ns(const struct run_record *unperturbed, bool has_sleeps) {
    return unperturbed->ending.virtual_ns - (has_sleeps ? 0 : busy_ns(unperturbed));
}
