#include "debug/python/frames.h"

enum { MAX_THREADS = 1 << 14, MAX_INTERPRETERS = 256, MAX_LINKS = 1 << 12 };
enum { OWNED_BY_GENERATOR = 1, OWNED_BY_NATIVE_CODE = 3 /* or more */ };

bool python_frame_read(const struct python *py, uint64_t address, struct python_frame *out) {
    *out = (struct python_frame){.address = address,
                                 .code = python_untag(PYTHON_FIELD(py, address, frame_code))};
    uint64_t pointer = PYTHON_FIELD(py, address, frame_instruction);
    if (!python_bytecode_near(py, out->code, pointer, &out->bytecode))
        return false;
    int32_t index = (int32_t)pointer;
    if (py->minor >= 11)
        out->offset = pointer - out->bytecode.address;
    else if (index > 0)
        out->offset = (uint64_t)index * (py->minor == 10 ? PYTHON_CODE_UNIT : 1);
    return out->offset < out->bytecode.size;
}

void python_threads(const struct python *py, struct buffer *out) {
    uint64_t interpreter = PYTHON_FIELD(py, py->runtime, runtime_interpreters);
    for (size_t i = 0, count = 0; interpreter && i < MAX_INTERPRETERS; i++) {
        uint64_t thread = PYTHON_FIELD(py, interpreter, interpreter_threads);
        for (; thread && count < MAX_THREADS; count++) {
            buffer_append(out, &thread, sizeof thread);
            thread = PYTHON_FIELD(py, thread, thread_next);
        }
        interpreter = PYTHON_FIELD(py, interpreter, interpreter_next);
    }
}

static bool is_in_a_call(const struct python *py, uint64_t thread) {
    return PYTHON_FIELD(py, thread, thread_frame) ||
           PYTHON_FIELD(py, PYTHON_FIELD(py, thread, thread_cframe), cframe_previous);
}

/* The list is cut short for a moment when a thread is added to it. But glibc also has the state
 * among the values of the thread's keys, in the block that the thread pointer leads to. */
static uint64_t find_by_key(const struct python *py, uint64_t thread_pointer) {
    enum { WORDS = 192 };
    uint64_t interpreter = PYTHON_FIELD(py, py->runtime, runtime_interpreters);
    uint64_t words[WORDS];
    python_read(py, thread_pointer, 0, words, sizeof words);
    for (size_t i = 0; interpreter && i < WORDS; i++)
        if (words[i] && PYTHON_FIELD(py, words[i], thread_id) == thread_pointer &&
            PYTHON_FIELD(py, words[i], thread_interpreter) == interpreter)
            return words[i];
    return 0;
}

/* Up to 3.11, a state has the id of the thread that made it until its own has started. */
uint64_t python_find_thread(const struct python *py, uint64_t thread_pointer) {
    AUTO_BUFFER struct buffer list = {0};
    python_threads(py, &list);
    uint64_t idle = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&list, uint64_t); i++) {
        uint64_t thread = ((const uint64_t *)list.data)[i];
        if (PYTHON_FIELD(py, thread, thread_id) != thread_pointer)
            continue;
        if (is_in_a_call(py, thread))
            return thread;
        idle = thread;
    }
    uint64_t by_key = find_by_key(py, thread_pointer);
    return by_key ? by_key : idle;
}

static bool has_begun(const struct python *py, const struct python_frame *frame) {
    uint32_t first = (uint32_t)python_int32(py, frame->code, py->layout.code_first_traceable);
    return frame->offset >= (uint64_t)first * PYTHON_CODE_UNIT ||
           python_byte(py, frame->address, py->layout.frame_owner) == OWNED_BY_GENERATOR;
}

/* Each call of the interpreter's loop runs the frames up to one that is marked so. In 3.11 that is
 * a real frame, and later it is a dummy on the native stack. */
static bool is_entry(const struct python *py, uint64_t frame) {
    return python_byte(py, frame, py->layout.frame_is_entry) ||
           python_byte(py, frame, py->layout.frame_owner) >= OWNED_BY_NATIVE_CODE;
}

/* In 3.11 and 3.12, the loop links a record on the native stack to the thread before it has filled
 * that in. Its frames then do not lead to those of the record before it. */
static bool is_filled_in(const struct python *py, uint64_t cframe) {
    uint64_t outer = PYTHON_FIELD(py, PYTHON_FIELD(py, cframe, cframe_previous), cframe_frame);
    uint64_t frame = PYTHON_FIELD(py, cframe, cframe_frame);
    for (size_t i = 0; frame && i < MAX_LINKS; i++) {
        uint64_t previous = PYTHON_FIELD(py, frame, frame_previous);
        if (is_entry(py, frame))
            return previous == outer;
        frame = previous;
    }
    return frame != 0;
}

static void set_anchors(struct buffer *list, uint64_t anchor) {
    struct python_frame *frames = (struct python_frame *)list->data;
    for (size_t i = BUFFER_COUNT(list, *frames); i-- > 0 && !frames[i].anchor;)
        frames[i].anchor = anchor;
}

bool python_thread_frames(const struct python *py, uint64_t thread, size_t limit,
                          struct buffer *out) {
    uint64_t cframe = PYTHON_FIELD(py, thread, thread_cframe);
    if (cframe && !is_filled_in(py, cframe))
        cframe = PYTHON_FIELD(py, cframe, cframe_previous);
    uint64_t address =
        cframe ? PYTHON_FIELD(py, cframe, cframe_frame) : PYTHON_FIELD(py, thread, thread_frame);
    for (size_t i = 0, count = 0; address && count < limit && i < MAX_LINKS; i++) {
        struct python_frame frame;
        bool entry = is_entry(py, address);
        if ((!entry || py->minor == 11) && python_frame_read(py, address, &frame) &&
            has_begun(py, &frame)) {
            buffer_append(out, &frame, sizeof frame);
            count++;
        }
        if (entry) {
            set_anchors(out, cframe ? cframe : address);
            cframe = PYTHON_FIELD(py, cframe, cframe_previous);
        }
        address = PYTHON_FIELD(py, address, frame_previous);
    }
    return address != 0;
}
