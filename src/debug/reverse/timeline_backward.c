/* Searching backwards, which is running forwards over earlier and earlier intervals. */
#include "debug/reverse/timeline_internal.h"
#include "run/snapshot/keyframe.h"

/* Lists the pages that a hit has to write. It fails if there are other kinds of hit. */
static bool list_written_pages(const struct timeline_search *search, struct buffer *out) {
    for (size_t i = 0; i < search->watch_count; i++) {
        const struct engine_watch *watch = &search->watches[i];
        if (watch->is_virtual || watch->kinds & ENGINE_WATCH_READ)
            return false;
        for (uint64_t page = watch->address / ENGINE_PAGE_SIZE;
             page * ENGINE_PAGE_SIZE < watch->address + watch->size; page++)
            buffer_append(out, &page, sizeof page);
    }
    return !search->breakpoint_count && !search->event_kinds;
}

/* Gives the earliest time from which, as the keyframes tell, none is written up to `time`. */
static uint64_t skip_unwritten(struct timeline *timeline, const struct buffer *pages,
                               uint64_t time) {
    const struct keyframes *keyframes = &timeline->playback.keyframes;
    for (size_t i = keyframes->count; i-- > 0 && keyframes->items[i].moment >= time;) {
        const struct keyframe *keyframe = &keyframes->items[i];
        uint64_t start = keyframe->moment - keyframe->written_span;
        bool written = true;
        struct error ignored;
        if (start < time &&
            keyframe_wrote_any(keyframe, (const uint64_t *)pages->data,
                               BUFFER_COUNT(pages, uint64_t),
                               runner_pages(timeline->playback.runner), &written, &ignored) &&
            !written)
            time = start;
    }
    return time;
}

/* Where hits are dense, stopping at each would take far longer than running. So this leaves a
 * checkpoint among them and another half way to `end`, and the search goes on from those. */
static bool leap(struct timeline *timeline, uint64_t end, struct error *err) {
    struct timeline_scan blind = {.timeline = timeline, .search = &(struct timeline_search){0}};
    enum timeline_cause cause = TIMELINE_LIMIT;
    uint64_t now = timeline_now(timeline);
    timeline_take_checkpoint(timeline);
    if (!timeline_scan(&blind, now + (end - now) / 2, &cause, err))
        return false;
    timeline_take_checkpoint(timeline);
    return true;
}

bool timeline_backward(struct timeline *timeline, const struct timeline_search *search,
                       uint64_t since, struct timeline_hit *out, struct error *err) {
    struct timeline_scan scan = {timeline, search, .origin = timeline_now(timeline),
                                 .wants_last = true};
    enum timeline_cause cause = TIMELINE_LIMIT;
    uint64_t searched = scan.origin; /* nothing is from here on */
    AUTO_BUFFER struct buffer pages = {0};
    bool may_skip = !timeline->altered && list_written_pages(search, &pages);
    struct timeline_hit last = {.cause = TIMELINE_LIMIT};
    if (since < timeline->start)
        since = timeline->start;
    while ((searched = may_skip ? skip_unwritten(timeline, &pages, searched) : searched) > since) {
        if (!timeline_load(timeline, timeline_find_base(timeline, searched - 1), err) ||
            (timeline_now(timeline) < since && !timeline_go(timeline, since, err)))
            return false;
        uint64_t from = timeline_now(timeline);
        scan.found = false;
        scan.hits = 0;
        if (!timeline_scan(&scan, searched, &cause, err))
            return false;
        if (cause == TIMELINE_INTERRUPTED)
            break;
        if (scan.found) {
            last = scan.hit;
            since = timeline_now(timeline);
        }
        if (cause == TIMELINE_END || timeline_now(timeline) >= searched)
            searched = from;
        else if (!leap(timeline, searched, err))
            return false;
    }
    if (cause == TIMELINE_INTERRUPTED)
        *out = (struct timeline_hit){.cause = cause, searched};
    else
        *out = last.cause == TIMELINE_LIMIT ? (struct timeline_hit){.cause = TIMELINE_LIMIT, since}
                                            : last;
    return timeline_go(timeline, out->time - (out->cause == TIMELINE_WATCH), err);
}
