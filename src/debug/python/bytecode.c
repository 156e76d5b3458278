#include "debug/python/bytecode.h"

enum { MAX_SIZE = 1 << 20, SUBSCRIPT_OPERATOR = 26 /* since 3.14 */ };

static const struct {
    const char *operations, *caches;
} versions[] = {
#define VERSION(minor, operations, caches) [minor] = {operations, caches},
#include "debug/python/opcodes.h"
#undef VERSION
};

bool python_decode(const struct python *py, struct python_bytecode bytecode, struct buffer *out) {
    AUTO_FREE uint8_t *bytes = bytecode.size <= MAX_SIZE ? memory_new(bytecode.size + 1, 1) : NULL;
    if (!bytes || !python_read(py, bytecode.address, 0, bytes, bytecode.size))
        return false;
    uint32_t extension = 0;
    for (uint32_t at = 0; at + 1 < bytecode.size;) {
        uint32_t caches = (uint32_t)(versions[py->minor].caches[bytes[at]] - '0');
        struct python_instruction instruction = {at, at + (1 + caches) * PYTHON_CODE_UNIT,
                                                 (uint8_t)versions[py->minor].operations[bytes[at]],
                                                 extension << 8 | bytes[at + 1]};
        if (py->minor >= 14 && instruction.operation == OPERATION_BINARY && caches > 1 &&
            instruction.argument == SUBSCRIPT_OPERATOR)
            instruction.operation = OPERATION_LOAD_ITEM;
        extension = instruction.operation == OPERATION_EXTEND ? instruction.argument : 0;
        buffer_append(out, &instruction, sizeof instruction);
        at = instruction.end;
    }
    return true;
}

uint64_t python_jump_target(const struct python *py, const struct python_instruction *instruction) {
    bool is_relative = py->minor >= 11 || instruction->operation != OPERATION_TEST;
    return (is_relative ? instruction->end : 0) +
           (uint64_t)instruction->argument * (py->minor == 9 ? 1 : PYTHON_CODE_UNIT);
}
