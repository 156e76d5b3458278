#include "debug/hotspot/unwind.h"

#include "engine/x86.h"

#include <string.h>

enum {
    CALLERS_CHECKED = 3,
    MAX_GUESSES = 12,
    MAX_WORDS_PUSHED = 4,
    MAX_WORDS_SEARCHED = 512,
    MAX_FRAME_SIZE = 1 << 20,
    MAX_STUB_FRAME_SIZE = 1 << 13,
    FIXED_FRAME_SIZE = -SLOT_MONITORS * JVM_WORD,
    CODE_WINDOW = 48,
};

enum {
    PUSH_RBP = 0x55,
    POP = 0x58,
    POP_RBP = 0x5d,
    HIGH_REGISTER = 0x41,
    LEAVE = 0xc9,
    RETURN = 0xc3,
    ADD_TO_RSP = 0xc4,
    SUBTRACT_FROM_RSP = 0xec,
};

#define MOVE_RSP_TO_RBP "\x48\x8b\xec"
#define ADD_TO_R13 "\x49\x83\xc5"
#define INCREMENT_R13 "\x49\xff\xc5"

struct guesses {
    const struct jvm *jvm;
    struct code_frame items[MAX_GUESSES];
    size_t count;
};

static void guess(struct guesses *guesses, uint64_t pc, uint64_t sp, uint64_t fp) {
    if (guesses->count < MAX_GUESSES)
        guesses->items[guesses->count++] = (struct code_frame){.pc = pc, .sp = sp, .fp = fp};
}

static void guess_slot(struct guesses *guesses, uint64_t slot, uint64_t fp) {
    guess(guesses, jvm_word(guesses->jvm, slot), slot + JVM_WORD, fp);
}

/* The caller's frame pointer is at `saved`, below the return address. */
static void guess_saved(struct guesses *guesses, uint64_t saved) {
    guess_slot(guesses, saved + JVM_WORD, jvm_word(guesses->jvm, saved));
}

struct code_frame code_frame_of(const struct frame_state *state) {
    const uint64_t *values = state->registers.values;
    return (struct code_frame){values[REGISTER_RIP], values[REGISTER_RSP], values[REGISTER_RBP],
                               state->pc == values[REGISTER_RIP], &state->registers};
}

static uint64_t live(const struct code_frame *frame, unsigned encoding) {
    uint64_t value = 0;
    register_by_encoding(frame->registers, encoding, &value);
    return value;
}

static bool is_return_address(struct jvm *jvm, uint64_t pc) {
    struct code_blob blob;
    struct code_point next;
    struct code_point previous;
    if (range_has(jvm->interpreter, pc) || pc == jvm->call_stub_return)
        return true;
    if (!code_blob_find(jvm, pc, &blob))
        return false;
    if (blob.thaws || code_follows_call(jvm, pc))
        return true;
    if (!blob.method)
        return false;
    /* A safepoint's handler returns to the instruction that polled. */
    code_blob_points_around(jvm, &blob, pc, &next, &previous);
    return next.pc == pc || code_blob_is_deoptimizer(jvm, &blob, pc);
}

/* From the moment when a caller has chosen a method until that has most of its frame, r13 has the
 * caller's stack pointer in place of a bytecode's address. */
static void guess_entering(struct jvm *jvm, const struct code_frame *frame, struct guesses *out) {
    uint64_t caller_sp = live(frame, R13);
    if (caller_sp - frame->sp >= MAX_FRAME_SIZE)
        return;
    const uint64_t returns[] = {jvm_word(jvm, frame->sp), live(frame, RAX)};
    for (size_t i = 0; i < ARRAY_LENGTH(returns); i++)
        if (is_return_address(jvm, returns[i]))
            guess(out, returns[i], caller_sp, frame->fp);
}

/* The interpreter ends a frame with `leave; pop A; mov rsp, B`, and soon jumps to A. */
static void guess_leaving(struct jvm *jvm, const struct code_frame *frame, struct guesses *out) {
    enum { LONGEST = 6, MOVE = 0x8b, TO_RSP = 0xe0 };
    uint8_t code[CODE_WINDOW + LONGEST];
    jvm_read(jvm, frame->pc - CODE_WINDOW, code, sizeof code);
    for (size_t at = CODE_WINDOW; at-- > 0;) {
        bool high = code[at + 1] == HIGH_REGISTER;
        const uint8_t *pop = &code[at + 1 + high];
        if (code[at] != LEAVE || (*pop & ~7) != POP || pop[2] != MOVE || (pop[3] & ~7) != TO_RSP)
            continue;
        uint64_t pc =
            at + 1 == CODE_WINDOW ? jvm_word(jvm, frame->sp) : live(frame, (*pop & 7U) + high * 8U);
        if (is_return_address(jvm, pc))
            guess(out, pc, live(frame, (pop[3] & 7U) + (pop[1] & 1U) * 8), frame->fp);
        return;
    }
}

/* Makes no guess if the frame is whole. */
static void guess_between_frames(struct jvm *jvm, const struct code_frame *frame,
                                 struct guesses *out) {
    if (!frame->stopped)
        return;
    if (frame->fp - frame->sp < FIXED_FRAME_SIZE)
        guess(out, frame_slot(jvm, frame->fp, 1),
              frame->fp == frame->sp ? live(frame, R13)
                                     : frame_slot(jvm, frame->fp, SLOT_CALLER_SP),
              frame_slot(jvm, frame->fp, 0));
    guess_entering(jvm, frame, out);
    guess_leaving(jvm, frame, out);
}

static const struct java_method *method_of_frame(struct jvm *jvm, uint64_t fp) {
    const struct java_method *method = method_at(jvm, frame_slot(jvm, fp, SLOT_METHOD));
    return method && frame_slot(jvm, fp, SLOT_POOL_CACHE) == method->pool_cache &&
                   (method->flags & ACCESS_NATIVE ||
                    range_has(method->code, frame_slot(jvm, fp, SLOT_BYTECODE)))
               ? method
               : NULL;
}

/* The interpreter fetches the next bytecode before it moves r13 there. */
static uint64_t coming_step(const struct jvm *jvm, uint64_t pc) {
    uint8_t code[4];
    jvm_read(jvm, pc, code, sizeof code);
    if (memcmp(code, ADD_TO_R13, 3) == 0)
        return code[3];
    return memcmp(code, INCREMENT_R13, 3) == 0;
}

/* For monitorenter alone, it moves r13 on first. This says whether it is still at that bytecode. */
static bool is_entering_monitor(const struct jvm *jvm, uint64_t pc, uint64_t bytecode) {
    enum { MONITORENTER = 194, LONGEST_CODELET = 1 << 12 };
    if (jvm_number(jvm, bytecode - 1, 1) != MONITORENTER)
        return false;
    uint64_t codelet = jvm->interpreter.start;
    uint64_t size = 0;
    while ((size = jvm_member(jvm, codelet, VM_CODELET_SIZE)) && size <= pc - codelet)
        codelet += size;
    uint8_t rest[LONGEST_CODELET];
    size_t count = codelet + size - pc;
    if (jvm_member(jvm, codelet, VM_CODELET_BYTECODE) != MONITORENTER || count > sizeof rest)
        return false;
    jvm_read(jvm, pc, rest, count);
    return memmem(rest, count, INTERPRETER_FETCH, strlen(INTERPRETER_FETCH)) != NULL;
}

const struct java_method *interpreted_method(struct jvm *jvm, const struct code_frame *frame,
                                             uint32_t *index) {
    struct guesses between = {.jvm = jvm};
    guess_between_frames(jvm, frame, &between);
    const struct java_method *method = between.count ? NULL : method_of_frame(jvm, frame->fp);
    if (!method)
        return NULL;
    /* The frame's copy of r13 is brought up to date only for a call. */
    uint64_t bytecode = live(frame, R13) + (frame->stopped ? coming_step(jvm, frame->pc) : 0);
    if (!range_has(method->code, bytecode))
        bytecode = frame_slot(jvm, frame->fp, SLOT_BYTECODE);
    bytecode -= is_entering_monitor(jvm, frame->pc, bytecode);
    *index = range_has(method->code, bytecode) ? (uint32_t)(bytecode - method->code.start) : 0;
    return method;
}

static void guess_interpreted(struct jvm *jvm, const struct code_frame *frame,
                              struct guesses *out) {
    guess_between_frames(jvm, frame, out);
    if (!out->count && frame->fp >= frame->sp && method_of_frame(jvm, frame->fp))
        guess(out, frame_slot(jvm, frame->fp, 1), frame_slot(jvm, frame->fp, SLOT_CALLER_SP),
              frame_slot(jvm, frame->fp, 0));
}

/* The length of an `add rsp, amount` or a `sub rsp, amount` there, or 0. */
static size_t adjusts_rsp(const uint8_t *code, uint8_t operation, uint64_t amount) {
    enum { WIDE = 0x48, WITH_BYTE = 0x83, WITH_DWORD = 0x81, OPERAND = 3 };
    size_t size = code[1] == WITH_BYTE ? 1 : code[1] == WITH_DWORD ? sizeof(uint32_t) : 0;
    uint64_t operand = 0;
    memcpy(&operand, code + OPERAND, size);
    return code[0] == WIDE && size && code[2] == operation && operand == amount ? OPERAND + size
                                                                                : 0;
}

/* A prologue is `push rbp; [mov rbp, rsp;] sub rsp, N`, or else `sub rsp, N + 8` and a store. */
static uint64_t bytes_in_prologue(const struct jvm *jvm, const struct code_blob *blob,
                                  uint64_t pc) {
    enum { BEHIND = 8, AHEAD = 128, SPARE = 8 };
    uint64_t whole = blob->frame_size - JVM_WORD;
    uint8_t code[BEHIND + AHEAD + SPARE];
    jvm_read(jvm, pc - BEHIND, code, sizeof code);
    for (size_t at = BEHIND; at < BEHIND + AHEAD; at++) {
        if (adjusts_rsp(code + at, SUBTRACT_FROM_RSP, whole))
            return 0;
        size_t push = at - 1 - (memcmp(code + at - 3, MOVE_RSP_TO_RBP, 3) == 0 ? 3 : 0);
        if (code[push] == PUSH_RBP && adjusts_rsp(code + at, SUBTRACT_FROM_RSP, whole - JVM_WORD))
            return push < BEHIND ? JVM_WORD : 0;
    }
    return whole;
}

/* The length of one of the instructions with which a method polls for a safepoint, or a native
 * method's wrapper looks for an exception, once the frame is gone; or 0. */
static size_t check_after_epilogue(const uint8_t *code) {
    static const struct {
        const char *start;
        size_t length;
    } forms[] = {
        {"\x49\x3b\xa7", 7}, {"\x49\x3b\x67", 4}, {"\x0f\x87", 6},     {"\x4d\x8b\x97", 7},
        {"\x41\x85\x02", 3}, {"\x49\x81\x7f", 8}, {"\x49\x83\x7f", 5}, {"\x0f\x85", 6},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(forms); i++)
        if (memcmp(code, forms[i].start, strlen(forms[i].start)) == 0)
            return forms[i].length;
    return 0;
}

/* An epilogue is `add rsp, N; pop rbp`, or in a wrapper `leave`. */
static uint64_t bytes_in_epilogue(const struct jvm *jvm, const struct code_blob *blob,
                                  uint64_t pc) {
    enum { SPARE = 8 };
    uint64_t whole = blob->frame_size - JVM_WORD;
    uint8_t code[CODE_WINDOW + SPARE];
    jvm_read(jvm, pc - CODE_WINDOW, code, sizeof code);
    for (size_t at = 0; at < CODE_WINDOW; at++) {
        size_t end = at + adjusts_rsp(code + at, ADD_TO_RSP, whole - JVM_WORD);
        bool pops = end > at && code[end] == POP_RBP;
        if (pops && end == CODE_WINDOW)
            return JVM_WORD;
        if (!pops && (code[at] != LEAVE || !(blob->method->flags & ACCESS_NATIVE)))
            continue;
        for (end++; end < CODE_WINDOW && check_after_epilogue(code + end);)
            end += check_after_epilogue(code + end);
        if (end == CODE_WINDOW && (pops || code[end] == RETURN || check_after_epilogue(code + end)))
            return 0;
    }
    return whole;
}

uint64_t compiled_frame_bytes(const struct jvm *jvm, const struct code_blob *blob, uint64_t pc) {
    enum { OSR_PROLOGUE = 32 };
    if (!blob->frame_size)
        return 0;
    if (pc < blob->frame_complete ||
        pc - jvm_member(jvm, blob->address, VM_NMETHOD_OSR_ENTRY) < OSR_PROLOGUE)
        return bytes_in_prologue(jvm, blob, pc);
    return bytes_in_epilogue(jvm, blob, pc);
}

uint64_t compiled_frame_pc(const struct jvm *jvm, const struct code_blob *blob,
                           const struct code_frame *frame) {
    return code_blob_is_deoptimizer(jvm, blob, frame->pc)
               ? jvm_word(jvm, frame->sp + jvm_member(jvm, blob->address, VM_NMETHOD_ORIGINAL_PC))
               : frame->pc;
}

static void guess_compiled(const struct jvm *jvm, const struct code_blob *blob,
                           const struct code_frame *frame, struct guesses *out) {
    /* Its stubs for calling interpreted methods are run as callees. */
    bool in_stubs = frame->pc - blob->address >= jvm_member(jvm, blob->address, VM_NMETHOD_STUBS);
    if (frame->stopped && in_stubs)
        guess_slot(out, frame->sp, frame->fp);
    uint64_t bytes = frame->stopped || !blob->frame_size
                         ? compiled_frame_bytes(jvm, blob, frame->pc)
                         : blob->frame_size - JVM_WORD;
    for (uint64_t pushed = 0; pushed <= MAX_WORDS_PUSHED * JVM_WORD; pushed += JVM_WORD) {
        uint64_t slot = frame->sp + bytes + pushed;
        bool unsaved = !bytes || frame->pc < blob->frame_complete;
        if (unsaved)
            guess_slot(out, slot, frame->fp);
        if (bytes && (!unsaved || !pushed))
            guess_saved(out, slot - JVM_WORD);
    }
}

static void guess_stub(struct jvm *jvm, const struct code_blob *blob,
                       const struct code_frame *frame, struct guesses *out) {
    uint8_t code[3];
    jvm_read(jvm, frame->pc, code, sizeof code);
    if (frame->stopped && (*code == PUSH_RBP || *code == RETURN))
        guess_slot(out, frame->sp, frame->fp);
    if (frame->stopped && memcmp(code, MOVE_RSP_TO_RBP, sizeof code) == 0)
        guess_saved(out, frame->sp);
    if (!frame->stopped && blob->frame_size)
        guess_saved(out, frame->sp + blob->frame_size - 2 * JVM_WORD);
    if (frame->fp - frame->sp < MAX_STUB_FRAME_SIZE &&
        (frame->fp - frame->sp < FIXED_FRAME_SIZE || !method_of_frame(jvm, frame->fp)))
        guess_saved(out, frame->fp);
    guess_slot(out, frame->sp, frame->fp);
    if (!frame->stopped)
        return;
    /* An adapter keeps the return address in rax while it moves the arguments. */
    guess_entering(jvm, frame, out);
    guess(out, live(frame, RAX), frame->sp, frame->fp);
}

static bool is_native_code(const struct jvm *jvm, uint64_t pc) {
    return range_has((struct address_range){jvm->module->code->start, jvm->module->code->end}, pc);
}

static bool find_caller(struct jvm *jvm, const struct code_frame *frame, int checks,
                        struct code_frame *caller);

static bool can_be_caller(struct jvm *jvm, const struct code_frame *frame,
                          const struct code_frame *caller, int checks) {
    struct code_frame next;
    struct code_blob blob;
    if (caller->sp < frame->sp - JVM_WORD || caller->sp > frame->sp + MAX_FRAME_SIZE ||
        (!frame->stopped && caller->sp <= frame->sp) || !is_return_address(jvm, caller->pc))
        return false;
    return !checks || find_caller(jvm, caller, checks - 1, &next) ||
           (code_blob_find(jvm, caller->pc, &blob) && blob.thaws);
}

static bool find_caller(struct jvm *jvm, const struct code_frame *frame, int checks,
                        struct code_frame *caller) {
    struct guesses guesses = {.jvm = jvm};
    struct code_blob blob = {0};
    if (frame->pc == jvm->call_stub_return)
        guess_saved(&guesses, frame->fp);
    else if (range_has(jvm->interpreter, frame->pc))
        guess_interpreted(jvm, frame, &guesses);
    else if (code_blob_find(jvm, frame->pc, &blob) && blob.method)
        guess_compiled(jvm, &blob, frame, &guesses);
    else if (blob.is_jni_getter)
        guess_slot(&guesses, frame->sp, frame->fp);
    else if (blob.address)
        guess_stub(jvm, &blob, frame, &guesses);
    bool is_stub = !blob.method && !range_has(jvm->interpreter, frame->pc);
    for (size_t i = 0; i < guesses.count; i++) {
        *caller = guesses.items[i];
        if (blob.is_jni_getter ||
            (is_stub && is_native_code(jvm, caller->pc) && caller->sp > frame->sp) ||
            can_be_caller(jvm, frame, caller, checks))
            return true;
    }
    return false;
}

static bool search_for_caller(struct jvm *jvm, const struct code_frame *frame,
                              struct code_frame *caller) {
    for (uint64_t slot = frame->sp; slot < frame->sp + MAX_WORDS_SEARCHED * JVM_WORD;
         slot += JVM_WORD) {
        struct guesses guesses = {.jvm = jvm};
        if (slot != frame->fp + JVM_WORD)
            guess_slot(&guesses, slot, frame->fp);
        guess_saved(&guesses, slot - JVM_WORD);
        for (size_t i = 0; i < guesses.count; i++)
            if (can_be_caller(jvm, frame, &guesses.items[i], CALLERS_CHECKED)) {
                *caller = guesses.items[i];
                return true;
            }
    }
    return false;
}

bool unwind_code(struct jvm *jvm, const struct code_frame *frame, struct code_frame *caller,
                 bool *guessed) {
    struct code_blob blob;
    *guessed = false;
    if (find_caller(jvm, frame, CALLERS_CHECKED, caller))
        return true;
    /* What is wrong may be further out. */
    if (!frame->stopped && find_caller(jvm, frame, 0, caller))
        return true;
    *guessed = true;
    return !(code_blob_find(jvm, frame->pc, &blob) && blob.thaws) &&
           search_for_caller(jvm, frame, caller);
}
