#include "tests/engine/single_instruction.h"

#include "tests/engine/board.h"

enum {
    ROOM = 48,        /* for the instruction and its neighbours */
    MARGIN = 0x8000,  /* an address this far inside the window cannot reach out of it */
    FRESH_BYTES = 64, /* of data that are made anew for each operand */
    XSAVE_BYTES = 832,
    CMC = 0xf5,
};

struct writer {
    struct scene *scene;
    struct random *random;
    struct single_instruction *single;
    uint8_t *bytes; /* of the instruction */
};

static void write_instruction(const struct pattern *pattern, struct random *random,
                              uint8_t *bytes) {
    static const uint8_t segments[] = {PREFIX_FS, PREFIX_GS, PREFIX_FS, PREFIX_GS, 0x2e, 0x3e};
    struct emitter out = {bytes};
    for (size_t i = 0; i < 3; i++)
        emit_immediate(&out, (int64_t)scene_integer(random), sizeof(uint64_t));
    out.at = bytes;
    if (one_in(random, 4))
        emit_byte(&out, segments[random_below(random, sizeof segments)]);
    if (one_in(random, 6))
        emit_byte(&out, PREFIX_ADDRESS_SIZE);
    if (pattern->lockable && one_in(random, 4))
        emit_byte(&out, PREFIX_LOCK);
    struct encoding encoding = pattern->encoding;
    encoding.rex = one_in(random, 4);
    unsigned rex = one_in(random, 3) ? 0 : random_below(random, 8);
    emit_opcode(&out, encoding, rex, pattern->has_vvvv ? random_below(random, 16) : 0);
    if (pattern->form.has_modrm) {
        unsigned fields = opcodes_pick_fields(pattern, random);
        unsigned mod = pattern->memory ? random_below(random, 3) : 3;
        if (pattern->memory)
            fields |= one_in(random, 3) ? RSP : random_below(random, 8);
        emit_byte(&out, mod << 6 | fields);
        if (mod != 3 && (fields & 7) == RSP)
            emit_byte(&out, random_below(random, 256));
    }
    emit_immediate(&out, (int64_t)scene_integer(random), 0);
}

static unsigned size_of(const struct decoded *decoded, const ZydisDecodedOperand *operand) {
    if (decoded->info.meta.category == ZYDIS_CATEGORY_XSAVE)
        return XSAVE_BYTES;
    return operand->size / 8;
}

static bool is_accessed(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN;
}

static bool is_bit_string(const struct decoded *decoded) {
    return decoded->info.meta.category == ZYDIS_CATEGORY_BITBYTE &&
           decoded->info.operand_count_visible == 2 && is_accessed(decoded->operands) &&
           decoded->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
}

static bool is_narrow(const struct decoded *decoded, const ZydisDecodedOperand *operand) {
    bool stack = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                 operand->mem.segment == ZYDIS_REGISTER_SS;
    return decoded->info.address_width == 32 && !stack;
}

static uint64_t address_of(const struct writer *writer, const ZydisDecodedOperand *operand) {
    const struct cpu *cpu = &writer->scene->cpu;
    const struct decoded *decoded = &writer->single->decoded;
    const ZydisDecodedOperandMem *mem = &operand->mem;
    unsigned base = opcodes_general(mem->base), index = opcodes_general(mem->index);
    uint64_t offset = (uint64_t)mem->disp.value;
    if (mem->base == ZYDIS_REGISTER_RIP || mem->base == ZYDIS_REGISTER_EIP)
        offset += writer->single->rip + decoded->info.length;
    offset += base == NO_REGISTER ? 0 : cpu->general[base];
    offset += index == NO_REGISTER ? 0 : cpu->general[index] * mem->scale;
    if (is_bit_string(decoded)) {
        uint64_t bit = cpu->general[opcodes_general(decoded->operands[1].reg.value)];
        offset += (uint64_t)(sign_extend(bit, operand->size / 8) >> 3) & -(operand->size / 8ULL);
    }
    return (is_narrow(decoded, operand) ? (uint32_t)offset : offset) +
           (mem->segment == ZYDIS_REGISTER_FS   ? cpu->msr[MSR_FS_BASE]
            : mem->segment == ZYDIS_REGISTER_GS ? cpu->msr[MSR_GS_BASE]
                                                : 0);
}

/* Mostly against the end of a page, where an access that is too wide or too narrow shows. */
static uint64_t choose_offset(struct random *random, unsigned size) {
    uint64_t edge = DATA + random_below(random, DATA_BYTES / PAGE_BYTES + 1) * PAGE_BYTES;
    switch (random_below(random, 8)) {
    case 0:
    case 1:
        return edge - size;
    case 2:
        return edge - size + 1;
    case 3:
        return edge - random_below(random, size + 1);
    case 4:
        return DATA + random_below(random, WRITABLE_BYTES);
    default:
        return DATA + random_below(random, WRITABLE_BYTES / 64) * 64;
    }
}

static void aim(struct writer *writer, const ZydisDecodedOperand *operand) {
    struct decoded *decoded = &writer->single->decoded;
    uint64_t *general = writer->scene->cpu.general;
    unsigned base = opcodes_general(operand->mem.base);
    unsigned index = opcodes_general(operand->mem.index);
    bool narrow = is_narrow(decoded, operand);
    uint64_t window = narrow || one_in(writer->random, 2) ? WINDOW_LOW : WINDOW_HIGH;
    uint64_t distance = window + choose_offset(writer->random, size_of(decoded, operand)) -
                        address_of(writer, operand);
    if (base != NO_REGISTER && base != index) {
        general[base] += distance;
    } else if (index != NO_REGISTER) {
        general[index] += distance / (operand->mem.scale + (base == index));
    } else {
        uint64_t displacement = (uint64_t)operand->mem.disp.value + distance;
        memcpy(writer->bytes + decoded->info.raw.disp.offset, &displacement,
               decoded->info.raw.disp.size / 8);
        opcodes_decode(writer->bytes, decoded);
    }
}

/* The data at an address, or a place to write in vain if there are none. */
static uint8_t *data_at(struct scene *scene, uint64_t address, size_t size) {
    static uint8_t nowhere[XSAVE_BYTES];
    uint64_t offset = (uint32_t)address - WINDOW_LOW - DATA;
    return offset <= DATA_BYTES - size ? scene->data + offset : nowhere;
}

static void put_word(struct scene *scene, uint64_t address, uint64_t value, size_t size) {
    memcpy(data_at(scene, address, size), &value, size);
}

/* Keeps registers that widen an instruction's reach small. */
static void limit_reach(struct writer *writer) {
    static const unsigned most[] = {3, 20, 300, 6000};
    struct cpu *cpu = &writer->scene->cpu;
    struct random *random = writer->random;
    const struct decoded *decoded = &writer->single->decoded;
    const ZydisDecodedOperand *operands = decoded->operands;
    if (is_bit_string(decoded))
        cpu_write_register(cpu, opcodes_general(operands[1].reg.value),
                           random_below(random, 4000) - 2000, operands[1].size / 8);
    if (decoded->info.meta.category == ZYDIS_CATEGORY_STRINGOP)
        cpu_write_register(cpu, RCX,
                           random_below(random, most[random_below(random, ARRAY_LENGTH(most))]),
                           decoded->info.address_width / 8);
    if (decoded->info.meta.category == ZYDIS_CATEGORY_XSAVE)
        cpu->general[RAX] &= XCR0_ALL, cpu->general[RDX] = 0;
    if (decoded->info.mnemonic == ZYDIS_MNEMONIC_ENTER)
        cpu->general[RBP] = WINDOW_LOW + DATA + PAGE_BYTES + random_below(random, PAGE_BYTES);
    if (decoded->info.meta.isa_set == ZYDIS_ISA_SET_AVX2GATHER) {
        size_t size = decoded->info.opcode & 1 ? 8 : 4;
        uint8_t *indices = cpu->vector[ZydisRegisterGetId(operands[1].mem.index)];
        for (size_t at = 0; at < sizeof *cpu->vector; at += size) {
            uint64_t index = random_below(random, 64) - 32;
            memcpy(indices + at, &index, size);
        }
    }
}

/* Somewhere that ends the scene at once. */
static uint64_t choose_landing(const struct writer *writer) {
    uint64_t window = one_in(writer->random, 2) ? WINDOW_LOW : WINDOW_HIGH;
    uint64_t offset = random_below(writer->random, CODE_BYTES);
    if (one_in(writer->random, 8))
        return window + offset + (one_in(writer->random, 2) ? DATA : 0);
    uint64_t own = (uint64_t)(writer->bytes - writer->scene->code);
    return window + CODE + (offset - own + ROOM < 2 * ROOM ? (own + 1024) % CODE_BYTES : offset);
}

static bool steer_branch(struct writer *writer) {
    struct decoded *decoded = &writer->single->decoded;
    const ZydisDecodedInstruction *info = &decoded->info;
    uint64_t *general = writer->scene->cpu.general;
    uint64_t landing = choose_landing(writer);
    if (info->mnemonic == ZYDIS_MNEMONIC_RET) {
        put_word(writer->scene, general[RSP], landing, sizeof landing);
    } else if (is_accessed(decoded->operands)) {
        put_word(writer->scene, writer->single->address, landing, sizeof landing);
        return writer->single->inside;
    } else if (decoded->operands->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        general[opcodes_general(decoded->operands->reg.value)] = landing;
    } else {
        int64_t distance = (int32_t)(landing - writer->single->rip - info->length);
        distance = sign_extend((uint64_t)distance, info->raw.imm[0].size / 8);
        memcpy(writer->bytes + info->raw.imm[0].offset, &distance, info->raw.imm[0].size / 8);
        return distance > 8 || distance < -ROOM;
    }
    return true;
}

/* Gives data that would nearly always be refused, or that would harm a native run, a safe form. */
static void tame_data(struct writer *writer) {
    struct scene *scene = writer->scene;
    struct random *random = writer->random;
    uint64_t address = writer->single->address;
    uint64_t mxcsr = random_next(random) & (one_in(random, 8) ? 1U << 31 : MXCSR_MASK);
    switch (writer->single->decoded.info.mnemonic) {
    case ZYDIS_MNEMONIC_LDMXCSR:
    case ZYDIS_MNEMONIC_VLDMXCSR:
        put_word(scene, address, mxcsr, sizeof(uint32_t));
        break;
    case ZYDIS_MNEMONIC_XRSTOR:
    case ZYDIS_MNEMONIC_XRSTOR64:
        memset(data_at(scene, address + offsetof(struct launch, header), 64), 0, 64);
        put_word(scene, address + offsetof(struct launch, header), random_below(random, 8), 1);
        __attribute__((fallthrough));
    case ZYDIS_MNEMONIC_FXRSTOR:
    case ZYDIS_MNEMONIC_FXRSTOR64:
        put_word(scene, address + offsetof(struct fxsave_area, mxcsr), mxcsr, sizeof(uint32_t));
        break;
    case ZYDIS_MNEMONIC_POPFQ:
    case ZYDIS_MNEMONIC_POPF:
        for (size_t i = 0; i < sizeof(uint32_t); i++)
            *data_at(scene, scene->cpu.general[RSP] + i, 1) &=
                ~((FLAG_AC | FLAG_NT | FLAG_TF) >> 8 * i);
        break;
    case ZYDIS_MNEMONIC_CMPXCHG:
    case ZYDIS_MNEMONIC_CMPXCHG8B:
    case ZYDIS_MNEMONIC_CMPXCHG16B:
        if (one_in(random, 2)) {
            const ZydisDecodedInstruction *info = &writer->single->decoded.info;
            size_t half = info->mnemonic == ZYDIS_MNEMONIC_CMPXCHG8B ? 4 : 8;
            put_word(scene, address, scene->cpu.general[RAX], half);
            put_word(scene, address + half, scene->cpu.general[RDX], half);
        }
        break;
    default:
        break;
    }
}

/* Returns whether every operand is in the window. */
static bool check_operands(struct writer *writer, bool refresh) {
    struct single_instruction *single = writer->single;
    const struct decoded *decoded = &single->decoded;
    single->inside = true;
    for (size_t i = 0; i < decoded->info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (!is_accessed(operand))
            continue;
        uint64_t address = address_of(writer, operand);
        uint64_t offset = address - (address < WINDOW_HIGH ? WINDOW_LOW : WINDOW_HIGH);
        if (offset < DATA - MARGIN || offset > DATA + DATA_BYTES + MARGIN)
            return false;
        if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT)
            single->address = address;
        single->inside &= offset - DATA <= WRITABLE_BYTES - size_of(decoded, operand);
        if (refresh)
            scene_fill(writer->random, data_at(writer->scene, address, FRESH_BYTES), FRESH_BYTES);
    }
    return true;
}

/* The neighbours decide whether the flags are in the host's or in memory, and live or dead. */
static bool try_to_write(struct writer *writer, const struct pattern *pattern) {
    static const uint8_t compare[] = {0x48, 0x39, 0xc8};
    struct scene *scene = writer->scene;
    struct random *random = writer->random;
    struct single_instruction *single = writer->single;
    size_t start = one_in(random, 8) ? PAGE_BYTES - random_below(random, 12)
                                     : ROOM + random_below(random, CODE_BYTES - 2 * ROOM);
    size_t lead = random_below(random, 2);
    scene->cpu.rip = (one_in(random, 2) ? WINDOW_LOW : WINDOW_HIGH) + CODE + start;
    *single = (struct single_instruction){.rip = scene->cpu.rip + lead,
                                          .flags_replaced = one_in(random, 3)};
    memset(scene->code, INT3, CODE_BYTES);
    scene->code[start] = CMC;
    writer->bytes = scene->code + start + lead;
    write_instruction(pattern, random, writer->bytes);

    struct decoded *decoded = &single->decoded;
    if (!opcodes_decode(writer->bytes, decoded))
        return false;
    memset(writer->bytes + decoded->info.length, INT3, ROOM - MAX_INSTRUCTION_BYTES);
    if (single->flags_replaced)
        memcpy(writer->bytes + decoded->info.length, compare, sizeof compare);
    limit_reach(writer);
    for (size_t i = decoded->info.operand_count; i-- > 0;)
        if (is_accessed(&decoded->operands[i]))
            aim(writer, &decoded->operands[i]);
    if (!check_operands(writer, true))
        return false;
    tame_data(writer);
    return decoded->info.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE ||
           (steer_branch(writer) && check_operands(writer, false));
}

void single_instruction_write(struct scene *scene, const struct pattern *pattern,
                              struct random *random, struct single_instruction *out) {
    struct writer writer = {.scene = scene, .random = random, .single = out};
    do
        scene_shuffle(random, &scene->cpu);
    while (!try_to_write(&writer, pattern));
}
