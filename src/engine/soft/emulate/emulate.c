#include "engine/soft/emulate/emulate.h"

bool emulate(struct soft *engine, const struct instruction *insn) {
    static bool (*const helpers[])(struct soft *, const struct instruction *) = {
#define X(name) emulate_##name,
        HELPERS(X)
#undef X
    };
    return helpers[insn->form.helper](engine, insn);
}

bool emulate_invalid(struct soft *engine, const struct instruction *insn UNUSED) {
    return exception_raise(engine, VECTOR_INVALID_OPCODE, 0);
}

bool emulate_forbidden(struct soft *engine, const struct instruction *insn UNUSED) {
    return exception_raise(engine, VECTOR_PROTECTION, 0);
}

bool emulate_require_kernel(struct soft *engine) {
    return !cpu_in_user(engine->cpu) || exception_raise(engine, VECTOR_PROTECTION, 0);
}

uint64_t emulate_segment_base(const struct cpu *cpu, const struct address *address) {
    if (address->segment == SEGMENT_DS)
        return 0;
    return cpu->msr[address->segment == SEGMENT_FS ? MSR_FS_BASE : MSR_GS_BASE];
}

uint64_t emulate_address(const struct cpu *cpu, const struct address *address) {
    uint64_t offset = (uint64_t)address->displacement;
    if (address->base != NO_REGISTER)
        offset += cpu->general[address->base];
    if (address->index != NO_REGISTER)
        offset += cpu->general[address->index] << address->scale;
    return emulate_segment_base(cpu, address) + (address->narrow ? (uint32_t)offset : offset);
}

static enum privilege privilege_of(const struct address *address) {
    return address_is_in_stack(address) ? AS_STACK : AS_CURRENT;
}

bool emulate_load(struct soft *engine, const struct instruction *insn, void *data, unsigned size) {
    return mmu_read(engine, emulate_address(engine->cpu, &insn->address), data, size,
                    privilege_of(&insn->address));
}

bool emulate_store(struct soft *engine, const struct instruction *insn, const void *data,
                   unsigned size) {
    return mmu_write(engine, emulate_address(engine->cpu, &insn->address), data, size,
                     privilege_of(&insn->address));
}

bool emulate_check_store(struct soft *engine, const struct instruction *insn, unsigned size) {
    struct span span;
    return mmu_resolve(engine, emulate_address(engine->cpu, &insn->address), size, ACCESS_WRITE,
                       privilege_of(&insn->address), &span);
}

bool emulate_read_rm(struct soft *engine, const struct instruction *insn, unsigned size,
                     uint64_t *value) {
    *value = insn->memory ? 0 : zero_extend(engine->cpu->general[insn->rm], size);
    return !insn->memory || emulate_load(engine, insn, value, size);
}

bool emulate_write_rm(struct soft *engine, const struct instruction *insn, unsigned size,
                      uint64_t value) {
    if (insn->memory)
        return emulate_store(engine, insn, &value, size);
    cpu_write_register(engine->cpu, insn->rm, value, size);
    return true;
}

bool emulate_push(struct soft *engine, uint64_t *rsp, uint64_t value, unsigned size) {
    if (!mmu_write(engine, *rsp - size, &value, size, AS_STACK))
        return false;
    *rsp -= size;
    return true;
}

bool emulate_pop(struct soft *engine, uint64_t *rsp, uint64_t *value, unsigned size) {
    uint64_t popped = 0;
    if (!mmu_read(engine, *rsp, &popped, size, AS_STACK))
        return false;
    *rsp += size;
    *value = popped;
    return true;
}

uint32_t emulate_result_flags(uint64_t result, unsigned size) {
    return (zero_extend(result, size) ? 0 : FLAG_ZF) |
           (sign_extend(result, size) < 0 ? FLAG_SF : 0) |
           (__builtin_parity((uint8_t)result) ? 0 : FLAG_PF);
}
