/* Executes the instructions before the frame's own on a stack of expressions, in the order in which
 * they are written. Whatever it cannot follow empties the stack, so an expression is either right
 * or unknown. The NULL or the `self` that goes with a callable is never pushed. */
#include "debug/python/source_accesses.h"

#include "base/u64_map.h"
#include "debug/dwarf/frame_state.h"
#include "debug/python/bytecode.h"
#include "debug/python/mixed_stack.h"
#include "debug/python/runtime.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEPTH = 32, LONGEST = 100, LONGEST_KEY = 24, LOOK_BACK = 128 };

struct operand {
    enum { OPERAND_UNKNOWN, OPERAND_CONSTANT, OPERAND_EXPRESSION, OPERAND_ITERATOR } kind;
    char text[LONGEST];
};

/* An access, with a link to the one that is sure to have come last before it. A link is one more
 * than an index, or 0. */
struct deed {
    struct source_access access;
    size_t before;
};

struct evaluator {
    const struct python *py;
    uint64_t code;
    struct operand stack[DEPTH];
    size_t depth;
    struct buffer deeds;
    size_t last;            /* a link */
    struct u64_map targets; /* by an offset that earlier instructions jump to, one more than that */
    struct source_access access; /* of the latest instruction */
};

__attribute__((format(printf, 1, 2))) static struct operand expression(const char *format, ...) {
    struct operand made = {OPERAND_EXPRESSION, ""};
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return length < LONGEST ? made : (struct operand){0};
}

static const char *text_of(const struct operand *operand) {
    return operand->kind ? operand->text : "...";
}

static void push(struct evaluator *self, struct operand operand) {
    self->depth = self->depth < DEPTH ? self->depth : 0;
    self->stack[self->depth++] = operand;
}

/* The top is at 1. */
static struct operand peek(const struct evaluator *self, size_t place) {
    return place - 1 < self->depth ? self->stack[self->depth - place] : (struct operand){0};
}

static void drop(struct evaluator *self, size_t count) {
    self->depth -= count < self->depth ? count : self->depth;
}

static void replace(struct evaluator *self, size_t count, struct operand result) {
    drop(self, count);
    push(self, result);
}

static void swap(struct evaluator *self, size_t first, size_t second) {
    if (first - 1 >= self->depth || second - 1 >= self->depth) {
        self->depth = 0;
        return;
    }
    struct operand moved = peek(self, first);
    self->stack[self->depth - first] = peek(self, second);
    self->stack[self->depth - second] = moved;
}

/* Returns the operand. */
static struct operand note(struct evaluator *self, int kind, struct operand operand) {
    if (operand.kind >= OPERAND_EXPRESSION)
        self->access = (struct source_access){kind, memory_copy_string(operand.text)};
    return operand;
}

static struct operand name_in(const struct evaluator *self, int32_t member, uint64_t index) {
    uint64_t names = python_word(self->py, self->code, member);
    AUTO_FREE char *name = python_text(self->py, python_tuple_item(self->py, names, index));
    /* What pytest and the compiler make up starts with "@" or ".". */
    return name && !strchr("@.", *name) ? expression("%s", name) : (struct operand){0};
}

static struct operand local(const struct evaluator *self, uint64_t index) {
    return name_in(self, self->py->layout.code_local_names, index);
}

static struct operand global(const struct evaluator *self, uint64_t index) {
    return name_in(self, self->py->layout.code_names, index);
}

static struct operand cell(const struct evaluator *self, uint64_t index) {
    const struct python *py = self->py;
    uint64_t cells = python_length(py, PYTHON_FIELD(py, self->code, code_cell_names));
    return py->minor >= 11 ? local(self, index)
           : index < cells ? name_in(self, py->layout.code_cell_names, index)
                           : name_in(self, py->layout.code_free_names, index - cells);
}

static struct operand constant(struct operand operand) {
    operand.kind = operand.kind ? OPERAND_CONSTANT : OPERAND_UNKNOWN;
    return operand;
}

static struct operand load_constant(const struct evaluator *self, uint64_t index) {
    const struct python *py = self->py;
    uint64_t value = python_tuple_item(py, PYTHON_FIELD(py, self->code, code_constants), index);
    AUTO_FREE char *text = python_text(py, value);
    int64_t number = 0;
    if (text && strlen(text) <= LONGEST_KEY && !strpbrk(text, "\"\\"))
        return constant(expression("\"%s\"", text));
    return !python_is_a(py, value, "bool") && python_int_value(py, value, &number)
               ? constant(expression("%" PRId64, number))
               : (struct operand){0};
}

static struct operand attribute(const struct evaluator *self, uint64_t index) {
    struct operand object = peek(self, 1);
    struct operand name = global(self, index);
    return name.kind ? expression("%s.%s", object.kind ? object.text : "(...)", name.text) : name;
}

static struct operand item(const struct evaluator *self) {
    struct operand container = peek(self, 2);
    struct operand key = peek(self, 1);
    return container.kind ? expression("%s[%s]", container.text, text_of(&key)) : container;
}

static bool only_reads(const char *function) {
    static const char *const names[] = {"len", "list", "tuple", "set", "dict", "sorted", "sum",
                                        "min", "max",  "any",   "all", "bool", "iter"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        if (strcmp(function, names[i]) == 0)
            return true;
    return false;
}

/* Before 3.12, a comprehension is a call of its iterator. Returns the result. */
static struct operand call(struct evaluator *self, size_t count) {
    struct operand function = peek(self, count + 1);
    struct operand argument = peek(self, 1);
    if (function.kind == OPERAND_ITERATOR)
        note(self, SOURCE_READS, function);
    if (function.kind != OPERAND_EXPRESSION)
        return (struct operand){0};
    if (count == 1 && only_reads(function.text) && argument.kind == OPERAND_EXPRESSION)
        note(self, SOURCE_READS, argument);
    else
        note(self, SOURCE_CALLS, function);
    return expression("%s(%s)", function.text, count > 1 ? "..." : count ? text_of(&argument) : "");
}

/* Loading what is about to be called is no access worth telling. */
static void load(struct evaluator *self, const struct python_instruction *instruction) {
    bool is_global = instruction->operation == OPERATION_LOAD_GLOBAL;
    bool has_flag =
        instruction->operation != OPERATION_LOAD_METHOD && self->py->minor >= (is_global ? 11 : 12);
    uint32_t index = instruction->argument >> has_flag;
    struct operand value = is_global ? global(self, index) : attribute(self, index);
    if (instruction->operation != OPERATION_LOAD_METHOD && !(has_flag && instruction->argument & 1))
        note(self, SOURCE_READS, value);
    replace(self, !is_global, value);
}

static void store(struct evaluator *self, struct operand target) {
    note(self, SOURCE_WRITES, target);
    self->depth = 0;
}

/* Returns false for an operation that does more than move values. */
static bool move(struct evaluator *self, enum python_operation operation, uint32_t argument) {
    enum { HALF = 4 };
    switch (operation) {
    case OPERATION_LOAD_TWO_LOCALS:
        push(self, local(self, argument >> HALF));
        push(self, local(self, argument % (1 << HALF)));
        return true;
    case OPERATION_POP_AND_LOAD_LOCAL:
        replace(self, 1, local(self, argument % (1 << HALF)));
        return true;
    case OPERATION_LOAD_LOCAL:
        push(self, local(self, argument));
        return true;
    case OPERATION_LOAD_CONSTANT:
        push(self, load_constant(self, argument));
        return true;
    case OPERATION_LOAD_NUMBER:
        push(self, constant(expression("%u", argument)));
        return true;
    case OPERATION_POP:
        drop(self, 1);
        return true;
    case OPERATION_DUPLICATE_TWO:
        push(self, peek(self, 2));
        push(self, peek(self, 2));
        return true;
    case OPERATION_COPY:
    case OPERATION_DUPLICATE:
        push(self, peek(self, operation == OPERATION_COPY ? argument : 1));
        return true;
    case OPERATION_SWAP:
    case OPERATION_ROTATE_TWO:
        swap(self, 1, operation == OPERATION_SWAP ? argument : 2);
        return true;
    case OPERATION_ROTATE_THREE:
        swap(self, 1, 2);
        swap(self, 2, 3);
        return true;
    case OPERATION_BUILD:
    case OPERATION_BINARY:
        replace(self, operation == OPERATION_BUILD ? argument : 2, (struct operand){0});
        return true;
    default:
        return operation == OPERATION_NOTHING || operation == OPERATION_EXTEND;
    }
}

static struct deed *deed_at(const struct evaluator *self, size_t link) {
    return (struct deed *)self->deeds.data + (link - 1);
}

/* The last that both of two paths have done. */
static size_t common_deed(const struct evaluator *self, size_t a, size_t b) {
    while (a != b) {
        size_t *later = a > b ? &a : &b;
        *later = deed_at(self, *later)->before;
    }
    return a;
}

static void jump(struct evaluator *self, const struct python_instruction *instruction) {
    uint64_t *target = u64_map_at(&self->targets, python_jump_target(self->py, instruction));
    *target = 1 + (*target ? common_deed(self, *target - 1, self->last) : self->last);
}

static void execute(struct evaluator *self, const struct python_instruction *instruction) {
    uint32_t argument = instruction->argument;
    struct operand top = peek(self, 1);
    switch (instruction->operation) {
    case OPERATION_LOAD_GLOBAL:
    case OPERATION_LOAD_ATTRIBUTE:
    case OPERATION_LOAD_METHOD:
        return load(self, instruction);
    case OPERATION_LOAD_NAME:
        return push(self, note(self, SOURCE_READS, global(self, argument)));
    case OPERATION_LOAD_CELL:
        return push(self, note(self, SOURCE_READS, cell(self, argument)));
    case OPERATION_LOAD_ITEM:
        return replace(self, 2, note(self, SOURCE_READS, item(self)));
    case OPERATION_STORE_NAME:
        return store(self, global(self, argument));
    case OPERATION_STORE_CELL:
        return store(self, cell(self, argument));
    case OPERATION_STORE_ATTRIBUTE:
        return store(self, attribute(self, argument));
    case OPERATION_STORE_ITEM:
        return store(self, item(self));
    case OPERATION_CONTAINS:
    case OPERATION_UNARY:
        note(self, SOURCE_READS, top);
        return replace(self, 1 + (instruction->operation == OPERATION_CONTAINS),
                       (struct operand){0});
    case OPERATION_ITERATE:
        top.kind = note(self, SOURCE_READS, top).kind == OPERAND_EXPRESSION ? OPERAND_ITERATOR : 0;
        return replace(self, 1, top);
    case OPERATION_NEXT:
        note(self, SOURCE_READS, top);
        self->depth = 0;
        return;
    case OPERATION_PRECALL:
        call(self, argument);
        return;
    case OPERATION_CALL:
    case OPERATION_CALL_WITH_NAMES:
        argument += instruction->operation == OPERATION_CALL_WITH_NAMES;
        return replace(self, (size_t)argument + 1, call(self, argument));
    case OPERATION_TEST:
        note(self, SOURCE_READS, top);
        /* fall through */
    default:
        if (!move(self, instruction->operation, argument))
            self->depth = 0;
    }
}

static bool same_access(const struct source_access *a, const struct source_access *b) {
    return a->kind == b->kind && (!a->kind || strcmp(a->expression, b->expression) == 0);
}

static struct source_access copy_access(const struct source_access *access) {
    return (struct source_access){access->kind, memory_copy_string(access->expression)};
}

/* Reading `self.queue` says nothing that calling `self.queue.get` does not. */
static bool leads_to_callee(const struct source_access *read, const struct source_access *call) {
    size_t length = strlen(read->expression);
    return read->kind == SOURCE_READS && call->kind == SOURCE_CALLS &&
           strncmp(call->expression, read->expression, length) == 0 &&
           call->expression[length] == '.';
}

/* What is on the stack where two paths meet depends on which was taken, and any instruction may
 * lead to a handler. */
static void follow(struct evaluator *self, const struct python_instruction *instruction,
                   struct python_bytecode bytecode) {
    const struct python *py = self->py;
    enum python_operation operation = instruction->operation;
    uint64_t target = u64_map_get(&self->targets, instruction->offset);
    if (target) {
        self->depth = 0;
        self->last = common_deed(self, self->last, target - 1);
    }
    if (python_byte(py, bytecode.address, instruction->offset) == py->layout.code_starts_handler)
        self->last = 0;
    self->access = (struct source_access){0};
    execute(self, instruction);
    if (self->access.kind) {
        bool repeats = self->last && same_access(&deed_at(self, self->last)->access, &self->access);
        struct deed deed = {self->access, self->last};
        if (repeats) {
            free(self->access.expression);
        } else {
            buffer_append(&self->deeds, &deed, sizeof deed);
            self->last = BUFFER_COUNT(&self->deeds, deed);
        }
    }
    if (operation == OPERATION_TEST || operation == OPERATION_JUMP || operation == OPERATION_NEXT)
        jump(self, instruction);
}

bool python_has_just_begun(const struct frame *frame) {
    const struct python *py = python_of(frame->state->process);
    struct python_frame call = python_frame_of(frame);
    if (py->minor < 11)
        return python_int32(py, call.address, py->layout.frame_instruction) < 0;
    uint32_t first = (uint32_t)python_int32(py, call.code, py->layout.code_first_traceable);
    return call.offset <= (uint64_t)first * PYTHON_CODE_UNIT;
}

void python_source_accesses(const struct frame *own, struct source_access *current,
                            struct source_access *previous) {
    const struct python *py = python_of(own->state->process);
    struct python_frame frame = python_frame_of(own);
    AUTO_BUFFER struct buffer list = {0};
    if (!python_decode(py, frame.bytecode, &list))
        return;
    const struct python_instruction *instructions = (const struct python_instruction *)list.data;
    size_t count = 0;
    for (; count < BUFFER_COUNT(&list, *instructions) && instructions[count].offset <= frame.offset;
         count++)
        if (instructions[count].operation == OPERATION_HIDDEN)
            return;
    struct evaluator self = {py, .code = frame.code};
    for (size_t i = count > LOOK_BACK ? count - LOOK_BACK : 0; i < count; i++)
        follow(&self, &instructions[i], frame.bytecode);
    size_t before = self.access.kind ? deed_at(&self, self.last)->before : self.last;
    if (self.access.kind)
        *current = copy_access(&deed_at(&self, self.last)->access);
    while (before && leads_to_callee(&deed_at(&self, before)->access, current))
        before = deed_at(&self, before)->before;
    if (before)
        *previous = copy_access(&deed_at(&self, before)->access);
    for (size_t link = 1; link <= BUFFER_COUNT(&self.deeds, struct deed); link++)
        free(deed_at(&self, link)->access.expression);
    buffer_free(&self.deeds);
    u64_map_free(&self.targets);
}
