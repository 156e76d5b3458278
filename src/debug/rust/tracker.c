#include "debug/rust/tracker.h"

#include "base/u64_map.h"
#include "debug/dwarf/scopes.h"
#include "debug/language/operand.h"
#include "debug/stack/ownership.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* What an instruction is to the search. It fits a map's value, and is never all zeros. */
union meaning {
    struct {
        bool is_known, is_place;
        uint8_t rank, use;
    };
    uint64_t bits;
};

struct tracker {
    struct process *process;
    const struct module *module;
    struct u64_map meanings; /* by rip */
};

static enum process_kind recognise(struct process *process) {
    static const char *const tools[] = {
        "*/cargo",  "*/cargo-*",  "*/rustc",   "*/rustdoc",
        "*/rustup", "*/rust-lld", "*/sccache", "*/build[-_]script[-_]*"};
    const struct module *program = process_program(process);
    const char *path = program ? program->code->path : "";
    for (size_t i = 0; i < ARRAY_LENGTH(tools); i++)
        if (fnmatch(tools[i], path, 0) == 0 && !strstr(path, "/deps/"))
            return PROCESS_TOOL;
    /* Cargo ends the name of a test binary with a hash. */
    return fnmatch("*/deps/*-????????????????", path, 0) == 0 ? PROCESS_PROGRAM : PROCESS_OTHER;
}

static void *create(struct process *process) {
    struct tracker *self = memory_new(1, sizeof *self);
    *self = (struct tracker){process, .module = process_program(process)};
    return self;
}

static void destroy(void *tracker) {
    u64_map_free(&((struct tracker *)tracker)->meanings);
    free(tracker);
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* The best among the lines at an address, and of the calls that are inlined there. */
static enum rank rank_by_lines(struct unit *unit, uint64_t address) {
    unsigned line = 0;
    AUTO_FREE char *file = scopes_line_at(unit, address, &line);
    enum rank best = file ? ownership_rank_source(file) : RANK_RUNTIME;
    struct scopes scopes = {0};
    if (best != RANK_OWN)
        scopes_at(&scopes, unit, address);
    for (size_t i = 1; i < scopes.count; i++) {
        if (dwarf_tag(&scopes.items[i]) != DW_TAG_inlined_subroutine)
            continue;
        AUTO_FREE char *caller = scopes_call_site(unit, &scopes.items[i], &line);
        enum rank rank = caller ? ownership_rank_source(caller) : RANK_RUNTIME;
        best = rank > best ? rank : best;
    }
    return best;
}

static union meaning meaning_of(const struct tracker *self, uint64_t rip) {
    const struct module *module = self->module;
    uint64_t address = rip - module->bias;
    const struct symbol *symbol = rip >= module->code->start && rip < module->code->end
                                      ? object_symbol_at(module->object, address)
                                      : NULL;
    AUTO_FREE char *demangled = symbol ? object_demangle(symbol->name) : NULL;
    const char *name = demangled ? demangled + (*demangled == '<') : NULL;
    /* That is the runner, or libc's allocator. */
    if (!name || starts_with(name, "test::"))
        return (union meaning){.is_known = true};
    struct unit *unit = scopes_unit_at(module->object, address);
    bool is_standard =
        starts_with(name, "std::") || starts_with(name, "core::") || starts_with(name, "alloc::");
    enum rank rank = unit ? rank_by_lines(unit, address) : is_standard ? RANK_RUNTIME : RANK_OWN;
    bool on_stack = operand_is_on_stack(self->process, rip);
    return (union meaning){.is_known = true,
                           .is_place = rank != RANK_RUNTIME || !on_stack,
                           .rank = rank == RANK_RUNTIME ? RANK_SYSTEM : rank,
                           .use = on_stack ? MEMORY_IGNORED : MEMORY_DATA};
}

static void explain_access(void *tracker, struct tracked_thread *thread UNUSED,
                           const struct engine_access *access, struct tracked_step *out) {
    struct tracker *self = tracker;
    union meaning meaning = {.bits = u64_map_get(&self->meanings, access->rip)};
    if (!meaning.is_known) {
        meaning = meaning_of(self, access->rip);
        *u64_map_at(&self->meanings, access->rip) = meaning.bits;
    }
    out->site = meaning.is_place ? access->rip : 0;
    out->rank = meaning.rank;
    out->can_switch = meaning.is_place;
    out->use = meaning.use;
}

const struct tracker_type rust_tracker = {
    .recognise = recognise,
    .create = create,
    .destroy = destroy,
    .access = explain_access,
    .starting_rank = RANK_RUNTIME,
};
