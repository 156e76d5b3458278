#include "debug/dwarf/location.h"

#include <string.h>

enum { MAX_STACK = 64, MAX_OPERATIONS = 4096, MAX_NESTING = 4, LAST_VECTOR_REGISTER = 40 };

struct evaluator {
    const struct frame_state *frame;
    Dwarf_Attribute *attribute; /* NULL in an unwind table */
    int nesting;
    uint64_t stack[MAX_STACK];
    size_t depth;
    /* About the piece that is being worked out. */
    bool failed, settled;
    struct location piece;
};

static void evaluate(struct location *out, const struct frame_state *frame,
                     Dwarf_Attribute *attribute, const Dwarf_Op *ops, size_t count, int nesting);

void location_hold(struct location *out, const void *bytes, size_t size) {
    *out = (struct location){0};
    size = size < LOCATION_MAX_BYTES ? size : LOCATION_MAX_BYTES;
    memcpy(out->bytes, bytes, size);
    memset(out->known, true, size);
}

bool location_read(const struct location *location, struct process *process, void *out,
                   size_t size) {
    if (location->in_memory)
        return process_read(process, location->address, out, size);
    if (size > LOCATION_MAX_BYTES || memchr(location->known, false, size))
        return false;
    memcpy(out, location->bytes, size);
    return true;
}

struct location location_advance(const struct location *location, uint64_t offset) {
    struct location rest = {.in_memory = location->in_memory,
                            .address = location->address + offset,
                            .absence = location->absence};
    if (offset < LOCATION_MAX_BYTES) {
        memcpy(rest.bytes, location->bytes + offset, LOCATION_MAX_BYTES - offset);
        memcpy(rest.known, location->known + offset, LOCATION_MAX_BYTES - offset);
        memcpy(rest.homes, location->homes + offset,
               (LOCATION_MAX_BYTES - offset) * sizeof *rest.homes);
    }
    return rest;
}

bool location_address(const struct location *location, uint64_t size, uint64_t *out) {
    *out = location->in_memory ? location->address : location->homes[0];
    for (uint64_t i = 0; !location->in_memory && i < size; i++)
        if (!*out || i == LOCATION_MAX_BYTES || location->homes[i] != *out + i)
            return false;
    return location->in_memory || *out;
}

static void push(struct evaluator *self, uint64_t value) {
    self->failed |= self->depth == MAX_STACK;
    if (self->depth < MAX_STACK)
        self->stack[self->depth++] = value;
}

static uint64_t peek(struct evaluator *self, uint64_t below) {
    self->failed |= below >= self->depth;
    return below < self->depth ? self->stack[self->depth - 1 - below] : 0;
}

static uint64_t pop(struct evaluator *self) {
    uint64_t value = peek(self, 0);
    self->depth -= self->depth > 0;
    return value;
}

static uint64_t read_register(struct evaluator *self, uint64_t number) {
    const struct registers *registers = &self->frame->registers;
    if (number < REGISTER_COUNT && registers->known[number])
        return registers->values[number];
    if (number >= REGISTER_COUNT && number <= LAST_VECTOR_REGISTER)
        self->piece.absence = "in a floating-point register";
    self->failed = true;
    return 0;
}

static void settle(struct evaluator *self, uint64_t value) {
    if (!self->failed)
        location_hold(&self->piece, &value, sizeof value);
    self->settled = true;
}

static void evaluate_attribute(struct location *out, const struct frame_state *frame,
                               Dwarf_Attribute *attribute, int nesting) {
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    *out = (struct location){0};
    /* Go writes a form that libdw takes only from DWARF 3. While it is short, the bytes are alike.
     */
    if (attribute && attribute->form == DW_FORM_block1 && *attribute->valp <= INT8_MAX)
        attribute->form = DW_FORM_exprloc;
    if (nesting < MAX_NESTING &&
        dwarf_getlocation_addr(attribute, frame_object_pc(frame), &ops, &count, 1) == 1)
        evaluate(out, frame, attribute, ops, count, nesting);
}

/* What an attribute computes, as opposed to what is there. */
static uint64_t compute(struct evaluator *self, const struct frame_state *frame, Dwarf_Die *die,
                        unsigned name) {
    Dwarf_Attribute attribute;
    struct location result;
    evaluate_attribute(&result, frame, dwarf_attr(die, name, &attribute), self->nesting + 1);
    uint64_t value = result.address;
    self->failed |= !result.in_memory && !location_read(&result, NULL, &value, sizeof value);
    return value;
}

static bool find_call(Dwarf_Die *scope, uint64_t return_address, Dwarf_Die *out) {
    DIE_EACH_CHILD(child, scope) {
        int tag = dwarf_tag(&child);
        Dwarf_Attribute attribute;
        Dwarf_Addr address = 0;
        unsigned name = tag == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc;
        if ((tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) &&
            dwarf_formaddr(dwarf_attr(&child, name, &attribute), &address) == 0 &&
            address == return_address) {
            *out = child;
            return true;
        }
    }
    return false;
}

/* If the caller called another function, which then jumped here, it passed other arguments. */
static bool calls_directly(Dwarf_Die *call, Dwarf_Die function) {
    Dwarf_Die callee;
    const char *name = die_text(&function, DW_AT_name);
    return name &&
           (die_reference(call, DW_AT_call_origin, &callee) ||
            die_reference(call, DW_AT_abstract_origin, &callee)) &&
           die_is_named(&callee, name);
}

static bool sole_operation(Dwarf_Attribute *attribute, uint8_t *atom) {
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (dwarf_getlocation(attribute, &ops, &count) != 0 || count != 1)
        return false;
    *atom = ops->atom;
    return true;
}

/* A register as it was when the function began, which the caller may know how to work out. */
static uint64_t entry_value(struct evaluator *self, const Dwarf_Op *op) {
    const struct frame_state *caller = self->frame->caller;
    Dwarf_Attribute attribute;
    Dwarf_Die call = {0};
    uint8_t wanted = 0;
    uint8_t atom = 0;
    for (size_t i = 0; caller && i < caller->scopes.count && !call.addr; i++) {
        Dwarf_Die scope = caller->scopes.items[i];
        find_call(&scope, frame_object_pc(caller) + 1, &call);
    }
    if (call.addr && self->frame->scopes.count &&
        calls_directly(&call, self->frame->scopes.items[0]) &&
        dwarf_getlocation_attr(self->attribute, op, &attribute) == 0 &&
        sole_operation(&attribute, &wanted))
        DIE_EACH_CHILD(argument, &call) {
            if (sole_operation(dwarf_attr(&argument, DW_AT_location, &attribute), &atom) &&
                atom == wanted && atom >= DW_OP_reg0 && atom <= DW_OP_reg31)
                return compute(self, caller, &argument,
                               dwarf_hasattr(&argument, DW_AT_call_value)
                                   ? DW_AT_call_value
                                   : DW_AT_GNU_call_site_value);
        }
    self->failed = true;
    return 0;
}

static uint64_t indexed_constant(struct evaluator *self, const Dwarf_Op *op) {
    Dwarf_Attribute attribute;
    Dwarf_Addr value = 0;
    self->failed |=
        dwarf_getlocation_attr(self->attribute, op, &attribute) != 0 ||
        (dwarf_formaddr(&attribute, &value) != 0 && dwarf_formudata(&attribute, &value) != 0);
    return value;
}

static uint64_t combine(struct evaluator *self, uint8_t atom) {
    uint64_t b = pop(self);
    uint64_t a = pop(self);
    switch (atom) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_div:
        self->failed |= !b;
        return !b || b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
    case DW_OP_mod:
        self->failed |= !b;
        return b ? a % b : 0;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)a >> (b < 64 ? b : 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return (int64_t)a < (int64_t)b;
    case DW_OP_le:
        return (int64_t)a <= (int64_t)b;
    case DW_OP_gt:
        return (int64_t)a > (int64_t)b;
    case DW_OP_ge:
        return (int64_t)a >= (int64_t)b;
    default:
        self->failed = true;
        return 0;
    }
}

/* For an operation that leaves one new value on the stack. */
static uint64_t result_of(struct evaluator *self, const Dwarf_Op *op) {
    const struct frame_state *frame = self->frame;
    Dwarf_Die function = frame->scopes.items[0];
    uint64_t value = 0;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return op->atom - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_consts:
        return op->number;
    case DW_OP_addr:
        self->failed |= !op->number; /* the linker has dropped it */
        return op->number + frame->module->bias;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return indexed_constant(self, op) + frame->module->bias;
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        return indexed_constant(self, op);
    case DW_OP_breg0 ... DW_OP_breg31:
        return read_register(self, op->atom - DW_OP_breg0) + op->number;
    case DW_OP_bregx:
        return read_register(self, op->number) + op->number2;
    case DW_OP_fbreg:
        self->failed |= !frame->scopes.count;
        return self->failed ? 0 : compute(self, frame, &function, DW_AT_frame_base) + op->number;
    case DW_OP_call_frame_cfa:
        self->failed |= !frame->cfa;
        return frame->cfa;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        return entry_value(self, op);
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        if (!process_thread_block(frame->process, frame->module, frame->thread_pointer, &value)) {
            self->piece.absence = "not yet allocated in this thread";
            self->failed = true;
        }
        return value + pop(self);
    case DW_OP_deref:
    case DW_OP_deref_size:
        self->failed |= op->number > sizeof value ||
                        !process_read(frame->process, pop(self), &value,
                                      op->atom == DW_OP_deref ? sizeof value : op->number);
        return value;
    case DW_OP_dup:
        return peek(self, 0);
    case DW_OP_over:
        return peek(self, 1);
    case DW_OP_pick:
        return peek(self, op->number);
    case DW_OP_plus_uconst:
        return pop(self) + op->number;
    case DW_OP_neg:
        return -pop(self);
    case DW_OP_not:
        return ~pop(self);
    case DW_OP_abs:
        value = pop(self);
        return (int64_t)value < 0 ? -value : value;
    default:
        return combine(self, op->atom);
    }
}

/* Moves the top of the stack below the `count` - 1 entries under it. */
static void rotate(struct evaluator *self, size_t count) {
    uint64_t top = peek(self, 0);
    peek(self, count - 1);
    if (self->failed)
        return;
    uint64_t *first = &self->stack[self->depth - count];
    memmove(first + 1, first, (count - 1) * sizeof *first);
    *first = top;
}

static void perform(struct evaluator *self, const Dwarf_Op *op) {
    Dwarf_Block block;
    switch (op->atom) {
    case DW_OP_reg0 ... DW_OP_reg31:
        settle(self, read_register(self, op->atom - DW_OP_reg0));
        break;
    case DW_OP_regx:
        settle(self, read_register(self, op->number));
        break;
    case DW_OP_stack_value:
        settle(self, pop(self));
        break;
    case DW_OP_implicit_value:
        if (dwarf_getlocation_implicit_value(self->attribute, op, &block) == 0)
            location_hold(&self->piece, block.data, block.length);
        self->settled = true;
        break;
    case DW_OP_drop:
        pop(self);
        break;
    case DW_OP_swap:
        rotate(self, 2);
        break;
    case DW_OP_rot:
        rotate(self, 3);
        break;
    case DW_OP_nop:
    case DW_OP_GNU_uninit:
        break;
    default:
        push(self, result_of(self, op));
    }
}

static struct location take_piece(struct evaluator *self) {
    struct location piece = self->piece;
    if (!self->failed && !self->settled && self->depth)
        piece = (struct location){.in_memory = true, .address = pop(self)};
    self->piece = (struct location){0};
    self->failed = self->settled = false;
    self->depth = 0;
    return piece;
}

static size_t jump(struct evaluator *self, const Dwarf_Op *ops, size_t count, const Dwarf_Op *op) {
    enum { BRANCH_SIZE = 3 };
    uint64_t target = op->offset + BRANCH_SIZE + (uint64_t)(int16_t)op->number;
    size_t index = 0;
    while (index < count && ops[index].offset < target)
        index++;
    self->failed |= index < count && ops[index].offset != target;
    return index;
}

static void evaluate(struct location *out, const struct frame_state *frame,
                     Dwarf_Attribute *attribute, const Dwarf_Op *ops, size_t count, int nesting) {
    struct evaluator self = {.frame = frame, .attribute = attribute, .nesting = nesting};
    uint64_t filled = 0;
    *out = (struct location){0};
    for (size_t next = 0, done = 0; next < count; done++) {
        const Dwarf_Op *op = &ops[next++];
        if (done == MAX_OPERATIONS || op->atom == DW_OP_bit_piece)
            return;
        if (op->atom == DW_OP_piece) {
            struct location piece = take_piece(&self);
            if (op->number > LOCATION_MAX_BYTES - filled)
                return;
            memset(out->known + filled,
                   location_read(&piece, frame->process, out->bytes + filled, op->number),
                   op->number);
            out->absence = piece.absence ? piece.absence : out->absence;
            for (uint64_t i = 0; piece.in_memory && i < op->number; i++)
                out->homes[filled + i] = piece.address + i;
            filled += op->number;
        } else if (self.failed) {
            continue;
        } else if (op->atom == DW_OP_skip || op->atom == DW_OP_bra) {
            next = op->atom == DW_OP_skip || pop(&self) ? jump(&self, ops, count, op) : next;
        } else {
            perform(&self, op);
        }
    }
    if (!filled)
        *out = take_piece(&self);
}

void location_evaluate(struct location *out, const struct frame_state *frame, const Dwarf_Op *ops,
                       size_t count) {
    evaluate(out, frame, NULL, ops, count, 0);
}

void location_of(struct location *out, const struct frame_state *frame, Dwarf_Die *variable) {
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    Dwarf_Word number = 0;
    *out = (struct location){0};
    if (dwarf_attr_integrate(variable, DW_AT_location, &attribute))
        evaluate_attribute(out, frame, &attribute, 0);
    else if (!dwarf_attr_integrate(variable, DW_AT_const_value, &attribute))
        return;
    else if (dwarf_formblock(&attribute, &block) == 0)
        location_hold(out, block.data, block.length);
    else if (dwarf_formudata(&attribute, &number) == 0)
        location_hold(out, &number, sizeof number);
}
