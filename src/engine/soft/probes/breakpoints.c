#include "engine/soft/probes/breakpoints.h"

#include "engine/soft/soft.h"

enum { IDLE_ARRIVALS = 2000 };

static void drop_pages(struct soft *engine, const struct u64_map *addresses) {
    const struct code_cache *cache = &engine->code;
    for (size_t id = 1; id < cache->page_count; id++) {
        struct frame *frame = frames_at(&engine->frames, cache->pages[id].physical);
        if (u64_map_get(addresses, cache->pages[id].address) && code_cache_is_current(engine, id))
            code_cache_drop_frame(engine, frame);
    }
}

void breakpoints_set(void *self, const uint64_t *addresses, size_t count) {
    struct soft *engine = self;
    struct breakpoints *breakpoints = &engine->breakpoints;
    const uint64_t *old = (const uint64_t *)breakpoints->addresses.data;
    for (size_t i = 0; i < BUFFER_COUNT(&breakpoints->addresses, *old); i++)
        *u64_map_at(&breakpoints->cuts, old[i]) = IDLE_ARRIVALS;
    buffer_truncate(&breakpoints->addresses, 0);
    buffer_append(&breakpoints->addresses, addresses, count * sizeof *addresses);

    AUTO_U64_MAP struct u64_map stale_pages = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t *cut = u64_map_at(&breakpoints->cuts, addresses[i]);
        if (!*cut) {
            breakpoints->cut_count++;
            *u64_map_at(&stale_pages, page_of(addresses[i])) = true;
        }
        *cut = BREAKPOINT_SET;
    }
    if (stale_pages.count)
        drop_pages(engine, &stale_pages);
}

bool breakpoints_arrive(struct soft *engine) {
    struct breakpoints *breakpoints = &engine->breakpoints;
    const struct cpu *cpu = engine->cpu;
    uint64_t *cut = u64_map_at(&breakpoints->cuts, cpu->rip);
    if (*cut != BREAKPOINT_SET) {
        breakpoints->cut_count -= --*cut == 0;
        return false;
    }
    if (breakpoints->reported && breakpoints->reported_at == cpu->counts.instructions)
        return false;
    breakpoints->reported = true;
    breakpoints->reported_at = cpu->counts.instructions;
    return true;
}

void breakpoints_free(struct breakpoints *breakpoints) {
    u64_map_free(&breakpoints->cuts);
    buffer_free(&breakpoints->addresses);
}
