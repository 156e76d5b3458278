#include "engine/soft/probes/breakpoints.h"

#include "engine/soft/soft.h"

enum cut_state { CUT_NONE, CUT_IDLE, CUT_SET };

static void drop_pages(struct soft *engine, const struct u64_map *addresses) {
    const struct code_cache *cache = &engine->code;
    for (size_t id = 1; id < cache->page_count; id++)
        if (!cache->pages[id].is_dropped && u64_map_get(addresses, cache->pages[id].address))
            code_cache_drop_page(engine, (uint16_t)id);
}

int64_t *breakpoints_gate(const struct soft *engine, uint64_t address) {
    return &engine->arena->cut_gates[address * 0x9e3779b97f4a7c15ULL >> (64 - CUT_GATE_BITS)];
}

void breakpoints_set(void *self, const uint64_t *addresses, size_t count) {
    struct soft *engine = self;
    struct breakpoints *breakpoints = &engine->breakpoints;
    const uint64_t *old = (const uint64_t *)breakpoints->addresses.data;
    for (size_t i = 0; i < BUFFER_COUNT(&breakpoints->addresses, *old); i++) {
        *u64_map_at(&breakpoints->cuts, old[i]) = CUT_IDLE;
        *breakpoints_gate(engine, old[i]) = 0;
    }
    buffer_truncate(&breakpoints->addresses, 0);
    buffer_append(&breakpoints->addresses, addresses, count * sizeof *addresses);

    AUTO_U64_MAP struct u64_map stale_pages = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t *cut = u64_map_at(&breakpoints->cuts, addresses[i]);
        if (*cut == CUT_NONE)
            *u64_map_at(&stale_pages, page_of(addresses[i])) = true;
        *cut = CUT_SET;
        *breakpoints_gate(engine, addresses[i]) = GATE_CLOSED;
    }
    if (stale_pages.count)
        drop_pages(engine, &stale_pages);
}

bool breakpoints_arrive(struct soft *engine) {
    struct breakpoints *breakpoints = &engine->breakpoints;
    const struct cpu *cpu = engine->cpu;
    if (!breakpoints->addresses.size || *breakpoints_gate(engine, cpu->rip) != GATE_CLOSED ||
        u64_map_get(&breakpoints->cuts, cpu->rip) != CUT_SET)
        return false;
    if (breakpoints->reported && breakpoints->reported_at == cpu->counts.instructions)
        return false;
    breakpoints->reported = true;
    breakpoints->reported_at = cpu->counts.instructions;
    return true;
}

void breakpoints_forget_idle_cuts(struct breakpoints *breakpoints) {
    const uint64_t *set = (const uint64_t *)breakpoints->addresses.data;
    u64_map_free(&breakpoints->cuts);
    for (size_t i = 0; i < BUFFER_COUNT(&breakpoints->addresses, *set); i++)
        *u64_map_at(&breakpoints->cuts, set[i]) = CUT_SET;
}

void breakpoints_free(struct breakpoints *breakpoints) {
    u64_map_free(&breakpoints->cuts);
    buffer_free(&breakpoints->addresses);
}
