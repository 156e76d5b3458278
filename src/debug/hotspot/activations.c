#include "debug/hotspot/activations.h"

#include "debug/hotspot/field_sites.h"

enum { MAX_INLINING = 64, MAX_MONITORS = 256, MAX_RELATIVE_WORDS = 1 << 20 };
enum { HANDLE_METHOD, HANDLE_INDEX, HANDLE_SCOPE, HANDLE_COMPILED };

static void add_scopes(struct jvm *jvm, const struct code_blob *blob, uint32_t number, bool exact,
                       struct buffer *out) {
    struct scope scope;
    for (int i = 0; number && i < MAX_INLINING && scope_read(jvm, blob, number, &scope); i++) {
        struct activation activation = {
            .method = scope.method,
            .index = scope.index,
            .scope = exact ? number : 0,
            .compiled = true,
            .inlined = scope.caller != 0,
            .approximate = !exact && !out->size,
        };
        buffer_append(out, &activation, sizeof activation);
        number = scope.caller;
    }
}

static void add_field_site(struct jvm *jvm, const struct code_blob *blob,
                           const struct field_site *site, struct buffer *out) {
    for (size_t i = site->count; i-- > 0;) {
        struct activation activation = {site->calls[i].method, site->calls[i].index,
                                        .compiled = true, .inlined = i || site->outer};
        buffer_append(out, &activation, sizeof activation);
    }
    add_scopes(jvm, blob, site->outer, false, out);
}

static void add_compiled(struct jvm *jvm, const struct code_blob *blob,
                         const struct code_frame *frame, struct buffer *out) {
    struct activation whole = {.method = blob->method, .compiled = true};
    uint64_t pc = compiled_frame_pc(jvm, blob, frame);
    struct code_point next;
    struct code_point previous;
    /* Without its frame, the method has not begun or is over, and the caller's line says more. */
    if (!blob->frame_size ||
        (frame->stopped && compiled_frame_bytes(jvm, blob, pc) + JVM_WORD < blob->frame_size))
        return;
    code_blob_points_around(jvm, blob, pc, &next, &previous);
    /* A call's point is its return address, where a stopped thread has got beyond the call. */
    struct field_site site;
    if (frame->stopped && (next.pc != pc || code_follows_call(jvm, pc)) &&
        field_site_find(jvm, blob, pc, &site))
        add_field_site(jvm, blob, &site, out);
    else
        add_scopes(jvm, blob, next.scope ?: previous.scope, next.pc == pc, out);
    whole.approximate = !(blob->method->flags & ACCESS_NATIVE);
    if (!out->size)
        buffer_append(out, &whole, sizeof whole);
}

void activations_of(struct jvm *jvm, const struct code_frame *frame, struct buffer *out) {
    struct activation activation = {0};
    struct code_blob blob;
    if (!range_has(jvm->interpreter, frame->pc)) {
        if (code_blob_find(jvm, frame->pc, &blob) && blob.method)
            add_compiled(jvm, &blob, frame, out);
    } else if ((activation.method = interpreted_method(jvm, frame, &activation.index))) {
        buffer_append(out, &activation, sizeof activation);
    }
}

void activation_store(const struct activation *activation, struct frame *frame) {
    frame->handles[HANDLE_METHOD] = activation->method->address;
    frame->handles[HANDLE_INDEX] = activation->index;
    frame->handles[HANDLE_SCOPE] = activation->scope;
    frame->handles[HANDLE_COMPILED] = activation->compiled;
    frame->inlined = activation->inlined;
    frame->guessed |= activation->approximate;
}

bool activation_load(struct activation *out, const struct frame *frame) {
    if (!frame->language)
        return false;
    *out = (struct activation){
        .method = method_at(jvm_of(frame->state->process), frame->handles[HANDLE_METHOD]),
        .index = (uint32_t)frame->handles[HANDLE_INDEX],
        .scope = (uint32_t)frame->handles[HANDLE_SCOPE],
        .compiled = frame->handles[HANDLE_COMPILED],
        .inlined = frame->inlined,
    };
    return out->method != NULL;
}

static bool read_scope(const struct frame *frame, struct code_blob *blob, struct scope *scope) {
    struct jvm *jvm = jvm_of(frame->state->process);
    return frame->handles[HANDLE_SCOPE] &&
           code_blob_find(jvm, frame->state->registers.values[REGISTER_RIP], blob) &&
           scope_read(jvm, blob, (uint32_t)frame->handles[HANDLE_SCOPE], scope);
}

/* Later releases keep it as a count of words from the frame pointer, so that frames can move. */
static uint64_t pointer_in_slot(const struct jvm *jvm, uint64_t fp, int slot) {
    uint64_t value = frame_slot(jvm, fp, slot);
    return value + MAX_RELATIVE_WORDS < 2 * MAX_RELATIVE_WORDS ? fp + value * JVM_WORD : value;
}

bool activation_local(const struct frame *frame, const struct java_local *local,
                      struct object_value *out) {
    struct jvm *jvm = jvm_of(frame->state->process);
    const struct registers *registers = &frame->state->registers;
    struct code_blob blob;
    struct scope scope;
    if (frame->handles[HANDLE_COMPILED])
        return read_scope(frame, &blob, &scope) &&
               scope_local(jvm, &blob, &scope, registers, local, out);
    uint64_t first = pointer_in_slot(jvm, registers->values[REGISTER_RBP], SLOT_LOCALS);
    uint64_t last_slot = local->slot + (kind_slots(local->kind) > 1);
    *out = java_value_at(jvm, first - last_slot * JVM_WORD, local->kind, 0);
    return true;
}

void activation_monitors(const struct frame *frame, struct buffer *out) {
    enum { RECORD = 2 * JVM_WORD }; /* a lock, and then its object */
    struct jvm *jvm = jvm_of(frame->state->process);
    const struct registers *registers = &frame->state->registers;
    struct code_blob blob;
    struct scope scope;
    if (frame->handles[HANDLE_COMPILED]) {
        if (read_scope(frame, &blob, &scope))
            scope_monitors(jvm, &blob, &scope, registers, out);
        return;
    }
    uint64_t fp = registers->values[REGISTER_RBP];
    uint64_t oldest = fp + (uint64_t)SLOT_MONITORS * JVM_WORD;
    uint64_t count = (oldest - pointer_in_slot(jvm, fp, SLOT_MONITORS)) / RECORD;
    for (uint64_t i = 0; count <= MAX_MONITORS && i < count; i++) {
        uint64_t object = jvm_word(jvm, oldest - i * RECORD - JVM_WORD);
        if (object)
            buffer_append(out, &object, sizeof object);
    }
}
