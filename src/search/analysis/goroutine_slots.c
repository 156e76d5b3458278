#include "search/analysis/goroutine_slots.h"

#include <Zydis/Zydis.h>

enum operand { OPERAND_UNKNOWN, OPERAND_ON_STACK, OPERAND_ELSEWHERE };

static enum operand decode_operand(const struct engine *engine, uint64_t rip) {
    uint64_t size = ENGINE_PAGE_SIZE - rip % ENGINE_PAGE_SIZE;
    uint64_t physical = 0;
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!engine_physical_address(engine, rip, &physical) ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, engine_memory(engine, physical, size), size,
                                             &instruction, operands)))
        return OPERAND_ELSEWHERE;
    for (size_t i = 0; i < instruction.operand_count_visible; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operands[i].mem.base == ZYDIS_REGISTER_RSP)
            return OPERAND_ON_STACK;
    return OPERAND_ELSEWHERE;
}

/* A goroutine's record is used again for a later one, which gets another slot. */
static unsigned resume(struct goroutine_slots *self, uint64_t key) {
    uint64_t *number = u64_map_at(&self->slots, key);
    uint64_t *start = u64_map_at(&self->starts, key);
    if (*number && *start && *number - 1 < CONFLICTS_SLOTS)
        conflicts_end_slot(self->conflicts, *number - 1);
    if (!*number || *start)
        *number = 1 + conflicts_add_slot(self->conflicts,
                                         *start ? *start % CONFLICTS_SLOTS : CONFLICTS_SLOTS,
                                         *start / CONFLICTS_SLOTS);
    *start = 0;
    return *number - 1;
}

bool goroutine_slots_follow(struct goroutine_slots *self, const struct engine *engine,
                            uint64_t space, const struct engine_access *access, unsigned *slot) {
    /* Stacks pass from one goroutine to another, which would look like sharing. */
    uint64_t *operand = u64_map_at(&self->operands, access->rip);
    *operand = *operand ?: decode_operand(engine, access->rip);
    if (*operand == OPERAND_ON_STACK)
        return false;
    uint64_t key = hash_number(space, access->address);
    if (access->rip == self->code->switch_address) {
        unsigned next = resume(self, key);
        *slot = next < CONFLICTS_SLOTS ? next : *slot;
    } else if (access->rip >= self->code->start.first && access->rip < self->code->start.end &&
               (access->kinds & ENGINE_ACCESS_WRITE)) {
        *u64_map_at(&self->starts, key) = access->position * CONFLICTS_SLOTS + *slot;
    }
    return true;
}

void goroutine_slots_free(struct goroutine_slots *self) {
    u64_map_free(&self->slots);
    u64_map_free(&self->starts);
    u64_map_free(&self->operands);
}
