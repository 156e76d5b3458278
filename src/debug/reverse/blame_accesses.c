/* Private memory is watched by its address, which stays the same when its page is replaced. Shared
 * memory is watched by its pages, which other processes have at addresses of their own. */
#include "debug/reverse/blame.h"

struct watcher {
    struct guest *guest;
    bool shared;
    uint32_t owner, writer; /* they differ if the owner got the value through a fork */
    blame_visitor *visit;
    void *context;
};

static bool pass_access(void *context, const struct timeline_hit *hit) {
    const struct watcher *self = context;
    uint32_t pid = 0;
    uint32_t tid = 0;
    struct guest_task owner;
    guest_on_cpu(self->guest, &pid, &tid);
    if (self->shared || pid == self->owner ||
        (pid == self->writer && !guest_find_task(self->guest, self->owner, &owner)))
        self->visit(self->context,
                    &(struct blame_access){hit->watch.rip, hit->watch.written, !hit->watch.user});
    return false;
}

bool blame_visit_accesses(const struct blame *blame, struct timeline *timeline, struct guest *guest,
                          const struct blame_subject *subject, uint64_t end, blame_visitor *visit,
                          void *context, struct error *err) {
    AUTO_BUFFER struct buffer watches = {0};
    unsigned kinds = ENGINE_WATCH_READ | ENGINE_WATCH_WRITE;
    struct watcher watcher = {guest, blame->shared, subject->pid, 0, visit, context};
    if (!blame->shared)
        buffer_append(&watches,
                      &(struct engine_watch){subject->address, subject->size, kinds, true},
                      sizeof(struct engine_watch));
    else if (timeline_go(timeline, end, err))
        blame_locate(&watches, guest, subject, kinds);
    else
        return false;
    uint32_t tid = 0;
    struct timeline_hit hit;
    struct timeline_search search = {.watches = (const struct engine_watch *)watches.data,
                                     .watch_count = BUFFER_COUNT(&watches, *search.watches),
                                     .accept = pass_access,
                                     .context = &watcher};
    if (!timeline_go(timeline, blame->time, err))
        return false;
    guest_on_cpu(guest, &watcher.writer, &tid);
    return timeline_forward(timeline, &search, end, &hit, err);
}
