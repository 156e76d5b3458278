#include "debug/v8/promises.h"

enum { PROMISE_REACTIONS = 24 };

/* The contexts of the built-in closures that continue an `await`, resolve a promise or collect the
 * results of Promise.all() have what they act on in one of these slots. */
enum { FIRST_CAPTURED = 2, LAST_CAPTURED = 3 };

enum { ROOTS_SEARCHED = 1536, MAX_PROMISES = 64 };

/* One of V8's roots is the microtask that is running, and no other is of that type. */
static uint64_t current_job(const struct v8_heap *heap, uint64_t roots) {
    uint64_t words[ROOTS_SEARCHED];
    if (!process_read(heap->process, roots, words, sizeof words))
        return 0;
    for (size_t i = 0; i < ROOTS_SEARCHED; i++)
        if (v8_type(heap, words[i]) == V8_PROMISE_JOB)
            return words[i];
    return 0;
}

static bool is_built_in(const struct v8_heap *heap, uint64_t function) {
    uint64_t shared = v8_field(heap, function, heap->layout->function_shared);
    enum v8_type type = v8_type(heap, v8_field(heap, shared, heap->layout->shared_script));
    return type != V8_SCRIPT && type != V8_DEBUG_INFO;
}

/* The async function, promise or capability that the handler acts on, or 0. */
static uint64_t captured_by(const struct v8_heap *heap, uint64_t handler) {
    uint64_t context = v8_field(heap, handler, heap->layout->function_context);
    for (int i = FIRST_CAPTURED; i <= LAST_CAPTURED && is_built_in(heap, handler); i++) {
        uint64_t value = v8_element(heap, context, i);
        enum v8_type type = v8_type(heap, value);
        if (type == V8_ASYNC_FUNCTION || type == V8_PROMISE || type == V8_PROMISE_CAPABILITY)
            return value;
    }
    return 0;
}

/* What a reaction or a job passes its result on to: an async function, or a promise. */
static uint64_t successor_of(const struct v8_heap *heap, uint64_t reaction) {
    uint64_t next = captured_by(heap, v8_field_of_type(heap, reaction, V8_FUNCTION));
    next = next ?: v8_field_of_type(heap, reaction, V8_PROMISE_CAPABILITY);
    if (v8_type(heap, next) == V8_PROMISE_CAPABILITY)
        return v8_field_of_type(heap, next, V8_PROMISE);
    return next ?: v8_field_of_type(heap, reaction, V8_PROMISE);
}

void v8_awaiting_calls(const struct v8_heap *heap, uint64_t roots, struct buffer *out) {
    uint64_t next = successor_of(heap, current_job(heap, roots));
    for (int i = 0; next && i < MAX_PROMISES; i++) {
        bool is_function = v8_type(heap, next) == V8_ASYNC_FUNCTION;
        /* The job's own function is running, and so is on the stack. */
        if (is_function && i > 0) {
            struct v8_call call = v8_suspended_call(heap, next);
            buffer_append(out, &call, sizeof call);
        }
        uint64_t promise = is_function ? v8_field_of_type(heap, next, V8_PROMISE) : next;
        uint64_t reaction = v8_field(heap, promise, PROMISE_REACTIONS);
        next = v8_type(heap, reaction) == V8_PROMISE_REACTION ? successor_of(heap, reaction) : 0;
    }
}
