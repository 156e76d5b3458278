#include "engine/soft/emulate/segment.h"

#include "engine/soft/emulate/emulate.h"

enum { SELECTOR_RING = 3, SELECTOR_LOCAL = 4 };

enum descriptor_type {
    TYPE_LDT = 0x2,
    TYPE_TSS = 0x9,
    TYPE_BUSY = 0x2,
    TYPE_ORDINARY = 0x10,
    TYPE_CODE = 0x8,
    TYPE_CONFORMING = 0x4,
    TYPE_READ_OR_WRITE = 0x2, /* readable code, or writable data */
    TYPE_BYTE = 5,
};

#define DESCRIPTOR_LONG (1ULL << 53)
#define DESCRIPTOR_BIG (1ULL << 54)
#define DESCRIPTOR_IN_PAGES (1ULL << 55)
#define DESCRIPTOR_RIGHTS 0x00ffff00U

static uint32_t descriptor_base(uint64_t descriptor) {
    return (uint32_t)((descriptor >> 16 & 0xffffff) | (descriptor >> 56) << 24);
}

static uint32_t descriptor_limit(uint64_t descriptor) {
    uint32_t limit = (uint32_t)((descriptor & 0xffff) | (descriptor >> 32 & 0xf0000));
    return descriptor & DESCRIPTOR_IN_PAGES ? limit << PAGE_SHIFT | (PAGE_BYTES - 1) : limit;
}

static bool has_type(uint64_t descriptor, unsigned mask, unsigned type) {
    return (descriptor_type(descriptor) & (mask | TYPE_ORDINARY)) == (type | TYPE_ORDINARY);
}

static bool is_writable(uint64_t descriptor) {
    return has_type(descriptor, TYPE_CODE | TYPE_READ_OR_WRITE, TYPE_READ_OR_WRITE);
}

static bool is_readable(uint64_t descriptor) {
    return has_type(descriptor, TYPE_CODE, 0) ||
           has_type(descriptor, TYPE_READ_OR_WRITE, TYPE_READ_OR_WRITE);
}

static unsigned current_ring(const struct cpu *cpu) {
    return cpu->selector[SEGMENT_CS] & SELECTOR_RING;
}

static bool is_visible(const struct cpu *cpu, uint16_t selector, uint64_t descriptor) {
    unsigned ring = descriptor_ring(descriptor);
    return has_type(descriptor, TYPE_CODE | TYPE_CONFORMING, TYPE_CODE | TYPE_CONFORMING) ||
           (ring >= current_ring(cpu) && ring >= (selector & SELECTOR_RING));
}

static bool is_null(uint16_t selector) {
    return selector <= SELECTOR_RING;
}

static bool refuse(struct soft *engine, uint8_t vector, uint16_t selector) {
    return exception_raise(engine, vector, selector & ~SELECTOR_RING);
}

/* A null selector, or one outside its table, gives a descriptor of 0, which is good for nothing. */
static bool read_descriptor(struct soft *engine, uint16_t selector, uint64_t *descriptor,
                            unsigned words) {
    const struct cpu *cpu = engine->cpu;
    const struct descriptor_table *table = selector & SELECTOR_LOCAL ? &cpu->ldt : &cpu->gdt;
    unsigned offset = selector & ~7U;
    unsigned size = words * sizeof *descriptor;
    memset(descriptor, 0, size);
    return is_null(selector) || offset + size - 1 > table->limit ||
           mmu_read(engine, table->base + offset, descriptor, size, AS_SYSTEM);
}

bool segment_check_code(struct soft *engine, uint16_t selector, unsigned *ring) {
    uint64_t descriptor;
    if (!read_descriptor(engine, selector, &descriptor, 1))
        return false;
    *ring = descriptor_ring(descriptor);
    if (!has_type(descriptor, TYPE_CODE, TYPE_CODE) || (*ring != 0 && *ring != 3) ||
        (descriptor & (DESCRIPTOR_LONG | DESCRIPTOR_BIG)) != DESCRIPTOR_LONG)
        return refuse(engine, VECTOR_PROTECTION, selector);
    return (descriptor & DESCRIPTOR_PRESENT) || refuse(engine, VECTOR_NOT_PRESENT, selector);
}

bool segment_check_stack(struct soft *engine, uint16_t selector, unsigned ring) {
    if (is_null(selector) && ring == 0)
        return true;
    uint64_t descriptor;
    if (!read_descriptor(engine, selector, &descriptor, 1))
        return false;
    if (!is_writable(descriptor) || descriptor_ring(descriptor) != ring ||
        (selector & SELECTOR_RING) != ring)
        return refuse(engine, VECTOR_PROTECTION, selector);
    return (descriptor & DESCRIPTOR_PRESENT) || refuse(engine, VECTOR_STACK, selector);
}

bool segment_check_return(struct soft *engine, uint16_t selector) {
    unsigned ring;
    if (!segment_check_code(engine, selector, &ring))
        return false;
    return (ring == (selector & SELECTOR_RING) && ring >= current_ring(engine->cpu)) ||
           refuse(engine, VECTOR_PROTECTION, selector);
}

static bool load_segment(struct soft *engine, enum x86_segment segment, uint16_t selector) {
    struct cpu *cpu = engine->cpu;
    uint64_t descriptor = 0;
    if (segment == SEGMENT_SS) {
        if (!segment_check_stack(engine, selector, current_ring(cpu)))
            return false;
    } else if (!is_null(selector)) {
        if (!read_descriptor(engine, selector, &descriptor, 1))
            return false;
        if (!is_readable(descriptor) || !is_visible(cpu, selector, descriptor))
            return refuse(engine, VECTOR_PROTECTION, selector);
        if (!(descriptor & DESCRIPTOR_PRESENT))
            return refuse(engine, VECTOR_NOT_PRESENT, selector);
    }
    cpu->selector[segment] = selector;
    if (segment >= SEGMENT_FS) /* a null selector clears the base, as on Intel's CPUs */
        cpu->msr[segment == SEGMENT_FS ? MSR_FS_BASE : MSR_GS_BASE] = descriptor_base(descriptor);
    return true;
}

bool emulate_move_segment(struct soft *engine, const struct instruction *insn) {
    enum x86_segment segment = insn->reg & 7;
    if ((insn->form.rm_use | insn->form.memory_use) & USE_WRITE)
        return emulate_write_rm(engine, insn, insn->memory ? 2 : insn->form.operand_size,
                                engine->cpu->selector[segment]);
    uint64_t selector;
    if (!emulate_read_rm(engine, insn, 2, &selector) ||
        !load_segment(engine, segment, (uint16_t)selector))
        return false;
    if (segment == SEGMENT_SS)
        engine->cpu->interrupt_shadow = SHADOW_STACK;
    return true;
}

bool emulate_stack_segment(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    enum x86_segment segment = insn->form.encoding.opcode >> 3 & 7;
    unsigned size = insn->form.operand_size;
    if (insn->form.mnemonic == ZYDIS_MNEMONIC_PUSH)
        return emulate_push(engine, &cpu->general[RSP], cpu->selector[segment], size);
    uint64_t rsp = cpu->general[RSP];
    uint64_t selector;
    if (!emulate_pop(engine, &rsp, &selector, size) ||
        !load_segment(engine, segment, (uint16_t)selector))
        return false;
    cpu->general[RSP] = rsp;
    return true;
}

static bool read_far_pointer(struct soft *engine, const struct instruction *insn, uint64_t *offset,
                             uint16_t *selector) {
    unsigned size = insn->form.memory_size - sizeof *selector;
    uint8_t bytes[sizeof *offset + sizeof *selector];
    if (!emulate_load(engine, insn, bytes, insn->form.memory_size))
        return false;
    *offset = 0;
    memcpy(offset, bytes, size);
    memcpy(selector, bytes + size, sizeof *selector);
    return true;
}

bool emulate_far_pointer(struct soft *engine, const struct instruction *insn) {
    uint64_t offset;
    uint16_t selector;
    if (!read_far_pointer(engine, insn, &offset, &selector) ||
        !load_segment(engine, insn->form.encoding.opcode & 7, selector))
        return false;
    cpu_write_register(engine->cpu, insn->reg, offset, insn->form.operand_size);
    return true;
}

bool emulate_far_branch(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    uint64_t offset;
    uint16_t selector;
    unsigned ring;
    if (!read_far_pointer(engine, insn, &offset, &selector) ||
        !segment_check_code(engine, selector, &ring))
        return false;
    if (ring != current_ring(cpu) || (selector & SELECTOR_RING) > ring)
        return refuse(engine, VECTOR_PROTECTION, selector);
    unsigned size = insn->form.memory_size - sizeof selector;
    uint64_t rsp = cpu->general[RSP];
    if (insn->form.mnemonic == ZYDIS_MNEMONIC_CALL &&
        !(emulate_push(engine, &rsp, cpu->selector[SEGMENT_CS], size) &&
          emulate_push(engine, &rsp, engine->next_rip, size)))
        return false;
    cpu->general[RSP] = rsp;
    cpu->selector[SEGMENT_CS] = (uint16_t)((selector & ~SELECTOR_RING) | ring);
    engine->next_rip = offset;
    return true;
}

bool emulate_far_return(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    unsigned size = insn->form.operand_size;
    uint16_t released = (uint16_t)insn->immediate;
    uint64_t rsp = cpu->general[RSP];
    uint64_t rip, code, stack = cpu->selector[SEGMENT_SS];
    if (!emulate_pop(engine, &rsp, &rip, size) || !emulate_pop(engine, &rsp, &code, size) ||
        !segment_check_return(engine, (uint16_t)code))
        return false;
    rsp += released;
    if ((code & SELECTOR_RING) != current_ring(cpu)) {
        uint64_t outer;
        if (!emulate_pop(engine, &rsp, &outer, size) || !emulate_pop(engine, &rsp, &stack, size) ||
            !segment_check_stack(engine, (uint16_t)stack, code & SELECTOR_RING))
            return false;
        rsp = outer + released;
    }
    cpu->general[RSP] = rsp;
    cpu->selector[SEGMENT_CS] = (uint16_t)code;
    cpu->selector[SEGMENT_SS] = (uint16_t)stack;
    engine->next_rip = rip;
    return true;
}

/* LAR, LSL, VERR and VERW. */
bool emulate_inspect_segment(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    uint64_t selector, descriptor;
    if (!emulate_read_rm(engine, insn, 2, &selector) ||
        !read_descriptor(engine, (uint16_t)selector, &descriptor, 1))
        return false;
    unsigned type = descriptor_type(descriptor);
    bool valid = is_visible(cpu, (uint16_t)selector, descriptor) &&
                 ((type & TYPE_ORDINARY) || type == TYPE_LDT || (type & ~TYPE_BUSY) == TYPE_TSS);
    ZydisMnemonic mnemonic = insn->form.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_VERR)
        valid &= is_readable(descriptor);
    else if (mnemonic == ZYDIS_MNEMONIC_VERW)
        valid &= is_writable(descriptor);
    else if (valid)
        cpu_write_register(cpu, insn->reg,
                           mnemonic == ZYDIS_MNEMONIC_LSL ? descriptor_limit(descriptor)
                                                          : descriptor >> 32 & DESCRIPTOR_RIGHTS,
                           insn->form.operand_size);
    cpu_set_flags(cpu, valid ? FLAG_ZF : 0, FLAG_ZF);
    return true;
}

/* LGDT, LIDT, SGDT and SIDT. */
bool emulate_table_register(struct soft *engine, const struct instruction *insn) {
    struct descriptor_table *table = insn->reg & 1 ? &engine->cpu->idt : &engine->cpu->gdt;
    struct __attribute__((packed)) {
        uint16_t limit;
        uint64_t base;
    } image = {(uint16_t)table->limit, table->base};
    if (insn->form.memory_use & USE_WRITE)
        return emulate_store(engine, insn, &image, sizeof image);
    if (!emulate_require_kernel(engine) || !emulate_load(engine, insn, &image, sizeof image))
        return false;
    *table = (struct descriptor_table){image.base, image.limit, 0};
    return true;
}

static bool load_system_segment(struct soft *engine, struct descriptor_table *table,
                                uint16_t selector) {
    bool task = table == &engine->cpu->tss;
    uint64_t descriptor[2];
    if (!read_descriptor(engine, selector, descriptor, 2))
        return false;
    if (task || !is_null(selector)) {
        if ((selector & SELECTOR_LOCAL) ||
            descriptor_type(*descriptor) != (task ? TYPE_TSS : TYPE_LDT))
            return refuse(engine, VECTOR_PROTECTION, selector);
        if (!(*descriptor & DESCRIPTOR_PRESENT))
            return refuse(engine, VECTOR_NOT_PRESENT, selector);
    }
    uint8_t busy = (uint8_t)(*descriptor >> 8 * TYPE_BYTE) | TYPE_BUSY;
    if (task && !mmu_write(engine, engine->cpu->gdt.base + (selector & ~7U) + TYPE_BYTE, &busy,
                           sizeof busy, AS_SYSTEM))
        return false;
    *table = (struct descriptor_table){descriptor[1] << 32 | descriptor_base(*descriptor),
                                       descriptor_limit(*descriptor), selector};
    return true;
}

/* LLDT, LTR, SLDT and STR. */
bool emulate_system_segment(struct soft *engine, const struct instruction *insn) {
    struct descriptor_table *table = insn->reg & 1 ? &engine->cpu->tss : &engine->cpu->ldt;
    if ((insn->form.rm_use | insn->form.memory_use) & USE_WRITE)
        return emulate_write_rm(engine, insn, insn->memory ? 2 : insn->form.operand_size,
                                table->selector);
    uint64_t selector;
    return emulate_require_kernel(engine) && emulate_read_rm(engine, insn, 2, &selector) &&
           load_system_segment(engine, table, (uint16_t)selector);
}
