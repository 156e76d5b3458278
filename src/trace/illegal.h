/* Finds in a trace the illegal instructions that killed processes. It leaves out those that a
 * program caught and survived, as when it probes for a CPU feature. */
#pragma once

#include "base/buffer.h"
#include "trace/reader.h"

enum { ILLEGAL_CODE_BYTES = 15 };

struct illegal_fault {
    uint64_t index; /* of the signal's event */
    uint64_t step, instructions, rip;
    uint32_t pid, tid;
    uint8_t code[ILLEGAL_CODE_BYTES];
    uint8_t code_size; /* 0 if the run's kernel does not report the bytes */
};

/* Appends a struct illegal_fault for the first death at each address, up to `most` of them. */
bool illegal_find(struct trace *trace, size_t most, struct buffer *out, struct error *err);
