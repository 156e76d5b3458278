/* Helpers: instructions that run in C, because they are privileged, rare, or differ between hosts.
 *
 * When one is called, the guest's state is exact and rip is at the instruction. It returns true if
 * the instruction completed, having changed engine->next_rip if it jumps. It returns false after
 * noting a fault, with the guest as it was, except for the progress of a gather. */
#pragma once

#include "engine/soft/emulate/exception.h"
#include "engine/soft/soft.h"

#define X(name) bool emulate_##name(struct soft *engine, const struct instruction *insn);
HELPERS(X)
#undef X

bool emulate(struct soft *engine, const struct instruction *insn);

/* engine_answer(). */
void emulate_answer(void *self, uint64_t value);

/* Notes #GP in ring 3. */
bool emulate_require_kernel(struct soft *engine);

uint64_t emulate_segment_base(const struct cpu *cpu, const struct address *address);
/* The linear address of the instruction's memory operand. */
uint64_t emulate_address(const struct cpu *cpu, const struct address *address);

/* The memory operand. */
bool emulate_load(struct soft *engine, const struct instruction *insn, void *data, unsigned size);
bool emulate_store(struct soft *engine, const struct instruction *insn, const void *data,
                   unsigned size);
/* For an instruction that reads and then writes, whose fault is that of a write. */
bool emulate_check_store(struct soft *engine, const struct instruction *insn, unsigned size);

/* The r/m operand, whether general register or memory. Not for byte registers. */
bool emulate_read_rm(struct soft *engine, const struct instruction *insn, unsigned size,
                     uint64_t *value);
bool emulate_write_rm(struct soft *engine, const struct instruction *insn, unsigned size,
                      uint64_t value);
/* The same for a vector, whose 16 bytes of memory must be aligned unless there is a VEX prefix. */
bool emulate_read_vector(struct soft *engine, const struct instruction *insn, uint8_t *data,
                         unsigned size);

/* These move *rsp, so that the caller can set the guest's once nothing more can fault. */
bool emulate_push(struct soft *engine, uint64_t *rsp, uint64_t value, unsigned size);
bool emulate_pop(struct soft *engine, uint64_t *rsp, uint64_t *value, unsigned size);

/* ZF, SF and PF for a result. */
uint32_t emulate_result_flags(uint64_t result, unsigned size);
