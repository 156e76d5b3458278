#include "debug/v8/requests.h"

#include "debug/v8/calls.h"

#include <string.h>

enum { REQUEST_DATA = 0, REQUEST_TYPE = 8 };
enum { TYPE_FILE = 6, TYPE_WORK, TYPE_ADDRESS, TYPE_NAME };

/* The part of a request that the pool sees. */
struct work {
    uint64_t function, done, loop;
    uint64_t next, previous; /* in a queue; while a thread has it, both point here */
};

static const struct {
    uint32_t type;
    uint64_t loop, work;
} shapes[] = {
    {TYPE_FILE, 72, UV_FILE_WORK},
    {TYPE_WORK, 64, UV_TASK_WORK},
    {TYPE_ADDRESS, 64, UV_LOOKUP_WORK},
    {TYPE_NAME, 64, UV_LOOKUP_WORK},
};

enum { FRAME_RECEIVER = 16, WRAPPER_SIZE = 1024, MAX_FRAME_SIZE = 4096 };

static bool read_work(const struct v8_heap *heap, uint64_t request, size_t shape,
                      struct work *out) {
    return request % V8_WORD == 0 &&
           (uint32_t)v8_word(heap, request + REQUEST_TYPE) == shapes[shape].type &&
           process_read(heap->process, request + shapes[shape].work, out, sizeof *out) &&
           out->loop && out->loop == v8_word(heap, request + shapes[shape].loop) &&
           process_module_at(heap->process, out->done);
}

static bool is_direct_call(const struct v8_heap *heap, uint64_t return_address) {
    enum { CALL = 0xe8, CALL_SIZE = 5, CALL_THROUGH_TABLE = 0x15ff, TABLE_CALL_SIZE = 6 };
    return (uint8_t)v8_word(heap, return_address - CALL_SIZE) == CALL ||
           (uint16_t)v8_word(heap, return_address - TABLE_CALL_SIZE) == CALL_THROUGH_TABLE;
}

/* The request whose work this is, or whose link in the queue, if a thread has it. */
static uint64_t running_request_at(const struct v8_heap *heap, uint64_t pointer) {
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(shapes); i++) {
        uint64_t address = pointer - (i % 2 ? offsetof(struct work, next) : 0);
        uint64_t request = address - shapes[i / 2].work;
        struct work work;
        if (read_work(heap, request, i / 2, &work) && work.function &&
            work.next == address + offsetof(struct work, next))
            return request;
    }
    return 0;
}

/* The pool's loop calls the work through a pointer, and keeps it in a register for afterwards. */
static uint64_t request_in_progress(const struct v8_heap *heap, const struct stack *stack) {
    enum { OUTER_FRAMES = 4 };
    for (size_t i = stack->count - 1; i > 0 && stack->count - i <= OUTER_FRAMES; i--) {
        const struct registers *registers = &stack->frames[i].state->registers;
        if (is_direct_call(heap, registers->values[REGISTER_RIP]))
            continue;
        for (int number = 0; number < REGISTER_RIP; number++) {
            uint64_t request =
                registers->known[number] ? running_request_at(heap, registers->values[number]) : 0;
            if (request)
                return request;
        }
    }
    return 0;
}

static bool is_finished(const struct v8_heap *heap, uint64_t request) {
    struct work work;
    for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++)
        if (read_work(heap, request, i, &work))
            return !work.function;
    return false;
}

/* A request is part of one of Node's C++ objects. It points back to that, unless it is for a job of
 * Node's own, which has it near the start. */
static uint64_t finished_request_in(const struct v8_heap *heap, uint64_t object) {
    enum { JOB_SIZE = 256 };
    if (object % V8_WORD || !process_mapping_at(heap->process, object))
        return 0;
    for (uint64_t request = object; request < object + WRAPPER_SIZE; request += V8_WORD) {
        bool is_job = request < object + JOB_SIZE &&
                      (uint32_t)v8_word(heap, request + REQUEST_TYPE) == TYPE_WORK;
        if ((is_job || v8_word(heap, request + REQUEST_DATA) == object) &&
            is_finished(heap, request))
            return request;
    }
    return 0;
}

/* Node calls back with `this` an object that has a pointer to its C++ twin. */
static uint64_t request_of_callback(const struct v8_heap *heap, const struct frame_state *frame) {
    enum { FIRST_POINTER = 3, LAST_POINTER = 6 };
    uint64_t receiver = v8_word(heap, frame->registers.values[REGISTER_RBP] + FRAME_RECEIVER);
    uint64_t request = 0;
    for (int i = FIRST_POINTER; i <= LAST_POINTER && !request; i++)
        request = finished_request_in(heap, v8_field(heap, receiver, i * V8_WORD));
    return request;
}

/* Node makes the error of a request before it calls back. It has a file's request in a variable of
 * one of the two callers, and a job in a register. */
static uint64_t request_of_error(const struct v8_heap *heap, const struct stack *stack) {
    enum { CALLERS = 2 };
    const struct frame *frames = stack->frames;
    if (stack->count <= CALLERS || !frames[0].function ||
        strcmp(frames[0].function, "node::UVException") != 0)
        return 0;
    for (uint64_t at = frames[0].state->cfa;
         at < frames[CALLERS].state->cfa && at - frames[0].state->cfa < MAX_FRAME_SIZE;
         at += V8_WORD) {
        uint64_t request = v8_word(heap, at);
        if (is_finished(heap, request) && (int64_t)v8_word(heap, request + UV_FILE_RESULT) < 0)
            return request;
    }
    const struct registers *registers = &frames[1].state->registers;
    uint64_t request = 0;
    for (int i = 0; i < REGISTER_RIP && !request; i++)
        if (registers->known[i] && (i == REGISTER_RBX || i >= REGISTER_R12))
            request = finished_request_in(heap, registers->values[i]);
    return request;
}

uint64_t v8_request_of(const struct stack *stack) {
    const struct v8_heap *heap = v8_heap_of(stack->process);
    for (size_t i = stack->count; i-- > 0;)
        if (stack->frames[i].language)
            return request_of_callback(heap, stack->frames[i].state);
    return request_in_progress(heap, stack) ?: request_of_error(heap, stack);
}
