/* The engine seam, on the translator. */
#include "engine/soft/debug_registers.h"
#include "engine/soft/dispatch.h"
#include "engine/soft/fetch.h"
#include "engine/soft/host_fault.h"
#include "engine/soft/soft.h"
#include "engine/soft/system.h"
#include "engine/soft/x87.h"

#include <stdlib.h>
#include <sys/mman.h>

_Static_assert(sizeof(struct cpu) == 1120, "the saved form belongs to the CPU model");
_Static_assert((int)STATISTIC_COUNT <= (int)ENGINE_MAX_STATISTICS, "callers have room for all");

static void reset_cpu(struct cpu *cpu) {
    *cpu = (struct cpu){
        .mxcsr = MXCSR_DEFAULT,
        .control_flags = FLAG_ALWAYS,
        .dr6 = DR6_ALWAYS,
        .dr7 = DR7_ALWAYS,
        .x87.control = X87_DEFAULT_CONTROL,
    };
    system_reset(cpu);
}

bool engine_create(struct engine **out, const struct engine_config *config, struct error *err) {
    if (!engine_check_host(err))
        return false;
    if (!config->memory_size || config->memory_size > ENGINE_MAX_MEMORY ||
        page_offset(config->memory_size))
        return error_set(err, "guest memory must be whole pages, and at most %llu GiB",
                         ENGINE_MAX_MEMORY >> 30);
    struct engine *engine = arena_reserve(sizeof *engine, PROT_READ | PROT_WRITE, false);
    if (!engine)
        return error_errno(err, "cannot reserve memory for the translator");
    if (!arena_create(&engine->arena, err) ||
        !frames_init(&engine->frames, config->memory_size, err) ||
        !tlb_init(&engine->tlb, engine->arena, err) ||
        !code_cache_init(engine, config->perf_map, err)) {
        engine_destroy(engine);
        return false;
    }
    engine->arena->context.engine = engine;
    engine->cpu = &engine->arena->context.cpu;
    engine->stressed = config->stress_seed != 0;
    engine->stress = random_seeded(config->stress_seed, 0);
    reset_cpu(engine->cpu);
    host_fault_install();
    *out = engine;
    return true;
}

void engine_destroy(struct engine *engine) {
    if (!engine)
        return;
    breakpoints_free(&engine->breakpoints);
    free(engine->watches.items);
    code_cache_free(engine);
    tlb_free(&engine->tlb);
    frames_free(&engine->frames);
    arena_destroy(engine->arena);
    arena_release(engine, sizeof *engine);
}

void engine_enter(struct engine *engine, const struct engine_entry *entry) {
    struct cpu *cpu = engine->cpu;
    reset_cpu(cpu);
    tlb_flush(&engine->tlb);
    cpu->rip = entry->rip;
    cpu->general[RSP] = entry->rsp;
    cpu->general[RSI] = entry->rsi;
    cpu->cr3 = entry->cr3;
    cpu->gdt = (struct descriptor_table){entry->gdt_base, entry->gdt_limit, 0};
    cpu->selector[SEGMENT_CS] = entry->cs;
    cpu->selector[SEGMENT_SS] = entry->ss;
}

struct engine_exit engine_run(struct engine *engine, const struct engine_counts *limits) {
    engine->limits = *limits;
    engine->stopping = false;
    engine->watches.has_hit = false;
    host_fault_attach(engine);
    x87_put(engine->cpu);
    const uint8_t *code = dispatch(engine, NULL, MODE_FAST);
    if (code)
        trampoline_enter(&engine->arena->context, code);
    x87_take(engine->cpu);
    x87_release();
    host_fault_attach(NULL);
    fetch_clear_dead_flags(engine);
    return engine->exit;
}

void engine_interrupt(struct engine *engine, uint8_t vector) {
    engine->cpu->interrupts[vector / 64] |= 1ULL << vector % 64;
    engine->cpu->interrupt_waiting = true;
}

bool engine_interrupt_pending(const struct engine *engine) {
    return engine->cpu->interrupt_waiting;
}

void engine_cancel(struct engine *engine) {
    atomic_store(&engine->cancelled, true);
}

struct engine_counts engine_counts(const struct engine *engine) {
    return engine->cpu->counts;
}

void engine_registers(struct engine *engine, struct engine_registers *out) {
    const struct cpu *cpu = engine->cpu;
    fetch_clear_dead_flags(engine);
    *out = (struct engine_registers){
        .rip = cpu->rip,
        .rflags = cpu_flags(cpu),
        .fs_base = cpu->msr[MSR_FS_BASE],
        .gs_base = cpu->msr[MSR_GS_BASE],
        .cr2 = cpu->cr2,
        .cr3 = cpu->cr3,
        .user = cpu_in_user(cpu),
    };
    memcpy(out->general, cpu->general, sizeof out->general);
}

void engine_set_registers(struct engine *engine, const struct engine_registers *registers) {
    struct cpu *cpu = engine->cpu;
    memcpy(cpu->general, registers->general, sizeof cpu->general);
    engine->breakpoints.reported &= cpu->rip == registers->rip;
    cpu->rip = registers->rip;
    cpu_set_flags(cpu, registers->rflags, FLAGS_USER);
    fetch_clear_dead_flags(engine);
}

const uint8_t *engine_memory(const struct engine *engine, uint64_t address, uint64_t size) {
    const struct frames *frames = &engine->frames;
    if (address > frames->size || size > frames->size - address)
        return NULL;
    for (uint64_t at = address; frames->deferred && at < address + size; at += page_room(at))
        frames_fetch(frames, at);
    return frames->memory + address;
}

void engine_defer_pages(struct engine *engine, const uint64_t *bitmap, struct engine_pager pager) {
    frames_defer(&engine->frames, bitmap, pager);
}

uint8_t *engine_memory_writable(struct engine *engine, uint64_t address, uint64_t size) {
    if (!engine_memory(engine, address, size))
        return NULL;
    for (uint64_t at = address, end = address + size; at < end; at += page_room(at))
        frames_write(engine, at, end - at < page_room(at) ? (unsigned)(end - at) : page_room(at));
    return engine->frames.memory + address;
}

bool engine_physical_address(const struct engine *engine, uint64_t address, uint64_t *physical) {
    struct walk walk;
    if (!paging_walk(engine, address, ACCESS_READ, false, &walk))
        return false;
    *physical = walk.physical;
    return true;
}

void engine_take_dirty(struct engine *engine, uint64_t *bitmap) {
    frames_take_dirty(engine, bitmap);
}

void engine_save(struct engine *engine, struct buffer *out) {
    fetch_clear_dead_flags(engine);
    buffer_append(out, engine->cpu, sizeof *engine->cpu);
}

/* Whether the translator's own assumptions hold. Any other nonsense is the guest's problem. */
static bool is_runnable(const struct cpu *cpu) {
    struct cpu rebuilt = *cpu;
    cpu_set_flags(&rebuilt, 0, 0);
    x87_normalise(&rebuilt.x87);
    rebuilt.interrupt_waiting = cpu_has_interrupts(cpu);
    return memcmp(&rebuilt, cpu, sizeof rebuilt) == 0 && cpu->mxcsr <= MXCSR_MASK &&
           cpu->xcr0 <= XCR0_ALL;
}

bool engine_load(struct engine *engine, const uint8_t *data, size_t size, struct error *err) {
    struct cpu cpu;
    if (size != sizeof cpu)
        return error_set(err, "a saved CPU has %zu bytes, not %zu", size, sizeof cpu);
    memcpy(&cpu, data, sizeof cpu);
    if (!is_runnable(&cpu))
        return error_set(err, "a saved CPU is in a state that no CPU can be in");
    *engine->cpu = cpu;
    engine->awaiting_answer.form.mnemonic = ZYDIS_MNEMONIC_INVALID;
    engine->breakpoints.reported = false;
    tlb_flush(&engine->tlb);
    return true;
}

size_t engine_statistics(const struct engine *engine,
                         struct engine_statistic out[ENGINE_MAX_STATISTICS]) {
    static const char *const names[] = {
#define X(name) #name,
        STATISTICS(X)
#undef X
    };
    for (size_t i = 0; i < STATISTIC_COUNT; i++)
        out[i] = (struct engine_statistic){names[i], engine->statistics[i]};
    return STATISTIC_COUNT;
}
