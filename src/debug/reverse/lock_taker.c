#include "debug/reverse/lock_taker.h"

/* Each waiter has written to the lock once or twice since. */
enum { MAX_WRITES = 64 };

bool lock_taker_find(struct stack *out, struct timeline *timeline, const struct view *view,
                     uint32_t pid, struct ownerless_lock lock, struct error *err) {
    struct engine_watch watch = {.size = sizeof(uint32_t), .kinds = ENGINE_WATCH_WRITE};
    struct timeline_search search = {.watches = &watch, .watch_count = 1};
    *out = (struct stack){0};
    if (!guest_physical_address(view->guest, pid, lock.address, &watch.address))
        return true;
    for (int writes = 0; writes < MAX_WRITES; writes++) {
        struct timeline_hit hit;
        uint32_t state = 0;
        if (!guest_read(view->guest, pid, lock.address, &state, sizeof state))
            return true;
        if (!(state & lock.taken_bits))
            return !writes || stack_read(out, view, 0, err);
        if (!timeline_backward(timeline, &search, 0, &hit, err))
            return false;
        /* The kernel has copied the page, or the runtime a stack. */
        if (hit.cause != TIMELINE_WATCH || !hit.watch.user)
            return true;
    }
    return true;
}
