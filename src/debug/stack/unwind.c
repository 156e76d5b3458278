#include "debug/stack/unwind.h"

#include "debug/dwarf/location.h"
#include "debug/language/language.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ucontext.h>

enum { WORD = 8, MAX_WORDS_SEARCHED = 1024, MAX_FRAME_SIZE = 1 << 20 };

static void set(struct frame_state *frame, int number, uint64_t value) {
    frame->registers.values[number] = value;
    frame->registers.known[number] = true;
}

static bool load(struct frame_state *frame, int number, uint64_t address) {
    return frame->registers.known[number] =
               process_read(frame->process, address, &frame->registers.values[number], WORD);
}

static bool has_code(struct process *process, uint64_t address, const char *code, size_t size) {
    char found[16];
    return process_read(process, address, found, size) && memcmp(found, code, size) == 0;
}

static void locate(struct frame_state *frame, bool after_instruction) {
    frame->pc = frame->registers.values[REGISTER_RIP] - after_instruction;
    frame->module = process_module_at(frame->process, frame->pc);
}

void unwind_start(struct frame_state *out, struct process *process,
                  const struct engine_registers *registers, bool in_system_call) {
    static const int encodings[] = {0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};
    *out = (struct frame_state){.process = process, .thread_pointer = registers->fs_base};
    for (int i = 0; i < REGISTER_RIP; i++)
        set(out, i, registers->general[encodings[i]]);
    set(out, REGISTER_RIP, registers->rip);
    locate(out, in_system_call && has_code(process, registers->rip - 2, "\x0f\x05", 2));
}

/* Known by its code, since only glibc has an unwind table for it. */
static bool is_signal_return(struct process *process, uint64_t address) {
    static const char code[] = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"; /* mov $15,%rax; syscall */
    return has_code(process, address, code, sizeof code - 1);
}

static enum unwound by_signal_context(struct frame_state *frame, struct frame_state *caller) {
    static const int saved[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    if (!is_signal_return(frame->process, frame->registers.values[REGISTER_RIP]))
        return NOT_COVERED;
    uint64_t context = frame->registers.values[REGISTER_RSP] + offsetof(ucontext_t, uc_mcontext);
    for (int i = 0; i < REGISTER_COUNT; i++)
        if (!load(caller, i, context + (uint64_t)saved[i] * WORD))
            return OUTERMOST;
    caller->interrupted = true;
    return UNWOUND;
}

static bool is_preserved(int number) {
    return number == REGISTER_RBX || number == REGISTER_RBP ||
           (number >= REGISTER_R12 && number < REGISTER_RIP);
}

static void restore(const struct frame_state *frame, Dwarf_Frame *rules, int number,
                    struct frame_state *caller) {
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    struct location saved;
    if (dwarf_frame_register(rules, number, room, &ops, &count) != 0)
        return;
    /* Without a rule the ABI decides, and libdw's idea of it has the wrong number for rbx. */
    if (!count && is_preserved(number) && frame->registers.known[number])
        set(caller, number, frame->registers.values[number]);
    if (!count)
        return;
    location_evaluate(&saved, frame, ops, count);
    caller->registers.known[number] =
        location_read(&saved, frame->process, &caller->registers.values[number], WORD);
}

static enum unwound by_table(struct frame_state *frame, struct frame_state *caller) {
    const struct object *object = frame_object(frame);
    AUTO_FREE Dwarf_Frame *rules = NULL;
    uint64_t pc = frame_object_pc(frame);
    if (!object || (dwarf_cfi_addrframe(object->eh_frame, pc, &rules) != 0 &&
                    dwarf_cfi_addrframe(dwarf_getcfi(object->dwarf), pc, &rules) != 0))
        return NOT_COVERED;
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    struct location cfa;
    if (dwarf_frame_cfa(rules, &ops, &count) != 0)
        return NOT_COVERED;
    location_evaluate(&cfa, frame, ops, count);
    if (!cfa.in_memory)
        return NOT_COVERED;
    frame->cfa = cfa.address;
    for (int i = 0; i < REGISTER_COUNT; i++)
        restore(frame, rules, i, caller);
    if (!caller->registers.known[REGISTER_RSP])
        set(caller, REGISTER_RSP, frame->cfa);
    dwarf_frame_info(rules, NULL, NULL, &caller->interrupted);
    return caller->registers.known[REGISTER_RIP] ? UNWOUND : OUTERMOST;
}

static bool is_code(struct process *process, uint64_t address) {
    const struct guest_mapping *mapping = process_mapping_at(process, address);
    return mapping && mapping->executable;
}

static enum unwound return_through(struct frame_state *frame, uint64_t slot,
                                   struct frame_state *caller) {
    if (!load(caller, REGISTER_RIP, slot) ||
        !is_code(frame->process, caller->registers.values[REGISTER_RIP]))
        return NOT_COVERED;
    frame->cfa = slot + WORD;
    set(caller, REGISTER_RSP, frame->cfa);
    return UNWOUND;
}

static enum unwound by_frame_pointer(struct frame_state *frame, struct frame_state *caller) {
    uint64_t base = frame->registers.values[REGISTER_RBP];
    return frame->registers.known[REGISTER_RBP] && load(caller, REGISTER_RBP, base)
               ? return_through(frame, base + WORD, caller)
               : NOT_COVERED;
}

static bool follows_call(struct process *process, uint64_t address) {
    enum { LONGEST = 7, DIRECT = 0xe8, INDIRECT = 0xff, OPERATION_BITS = 0x38, CALL = 0x10 };
    uint8_t code[LONGEST];
    if (!is_code(process, address) || !process_read(process, address - LONGEST, code, LONGEST))
        return false;
    for (size_t at = 0; at < LONGEST - 1; at++)
        if (code[at] == INDIRECT && (code[at + 1] & OPERATION_BITS) == CALL)
            return true;
    return code[LONGEST - 5] == DIRECT;
}

/* For musl and hand-written code, which have neither tables nor frame pointers. */
static enum unwound by_search(struct frame_state *frame, struct frame_state *caller) {
    uint64_t slot = frame->registers.values[REGISTER_RSP];
    uint64_t base = frame->registers.values[REGISTER_RBP];
    uint64_t word = 0;
    for (int i = 0; i < MAX_WORDS_SEARCHED; i++, slot += WORD) {
        if (!process_read(frame->process, slot, &word, WORD))
            break;
        if (!follows_call(frame->process, word))
            continue;
        caller->guessed = true;
        if (frame->registers.known[REGISTER_RBP] && base + WORD == slot)
            return by_frame_pointer(frame, caller);
        if (frame->registers.known[REGISTER_RBP] && base - slot < MAX_FRAME_SIZE)
            set(caller, REGISTER_RBP, base);
        return return_through(frame, slot, caller);
    }
    return OUTERMOST;
}

/* After a call through a bad pointer nothing has run, so all is as the caller left it. */
static enum unwound by_failed_call(struct frame_state *frame, struct frame_state *caller) {
    if (is_code(frame->process, frame->pc))
        return NOT_COVERED;
    caller->registers = frame->registers;
    return return_through(frame, frame->registers.values[REGISTER_RSP], caller);
}

/* Compilers at run time keep frame pointers. */
static enum unwound by_generated_code(struct frame_state *frame, struct frame_state *caller) {
    uint64_t distance =
        frame->registers.values[REGISTER_RBP] - frame->registers.values[REGISTER_RSP];
    return !frame_object(frame) && distance < MAX_FRAME_SIZE ? by_frame_pointer(frame, caller)
                                                             : NOT_COVERED;
}

static enum unwound by_language(struct frame_state *frame, struct frame_state *caller) {
    const struct language *language = frame->process->language;
    return language && language->unwind ? language->unwind(frame, caller) : NOT_COVERED;
}

bool unwind_step(struct frame_state *frame, struct frame_state *caller) {
    static enum unwound (*const ways[])(struct frame_state *, struct frame_state *) = {
        by_signal_context, by_language, by_table, by_failed_call, by_generated_code, by_search,
    };
    enum unwound result = NOT_COVERED;
    /* What the kernel's tables leave out is its entry code, where its stack ends. */
    size_t count = ARRAY_LENGTH(ways) - (frame->process->pid ? 0 : 1);
    for (size_t i = 0; i < count && result == NOT_COVERED; i++) {
        *caller = (struct frame_state){.process = frame->process,
                                       .thread_pointer = frame->thread_pointer};
        result = ways[i](frame, caller);
    }
    const uint64_t *now = frame->registers.values;
    const uint64_t *before = caller->registers.values;
    if (result != UNWOUND || (!before[REGISTER_RIP] && !caller->interrupted) ||
        (before[REGISTER_RIP] == now[REGISTER_RIP] && before[REGISTER_RSP] == now[REGISTER_RSP]))
        return false;
    locate(caller, !caller->interrupted && !is_signal_return(frame->process, before[REGISTER_RIP]));
    return caller->interrupted || is_code(frame->process, caller->pc);
}
