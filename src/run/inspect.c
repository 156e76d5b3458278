#include "run/inspect.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A guest with a kernel of someone else's making could go on for ever. */
enum { MAX_THREADS = 1 << 16, MAX_WARNINGS = 1000 };

static const char *const states[] = {
    [ABI_THREAD_RUNNABLE] = "runnable", [ABI_THREAD_BLOCKED] = "blocked",
    [ABI_THREAD_STOPPED] = "stopped",   [ABI_THREAD_TRACED] = "traced",
    [ABI_THREAD_HELD] = "held",         [ABI_THREAD_RUNNING] = "running",
    [ABI_THREAD_ZOMBIE] = "zombie",
};

static bool malformed(struct error *err) {
    return error_set(err, "the guest's answer is malformed");
}

static bool take_record(struct machine_bytes *rest, void *out, size_t size) {
    if (rest->size < size)
        return false;
    memcpy(out, rest->data, size);
    *rest = (struct machine_bytes){rest->data + size, rest->size - size};
    return true;
}

/* Takes what is before the next NUL, or all. The caller frees it. */
static char *take_text(struct machine_bytes *rest) {
    size_t length = strnlen((const char *)rest->data, rest->size);
    char *text = memory_format("%.*s", (int)length, (const char *)rest->data);
    length += length < rest->size;
    *rest = (struct machine_bytes){rest->data + length, rest->size - length};
    return text;
}

static bool add_thread(void *context, enum abi_reply reply, uint64_t value UNUSED,
                       struct machine_bytes data, struct error *err) {
    struct guest_threads *threads = context;
    struct guest_thread thread = {0};
    if (reply != ABI_REPLY_THREAD || !take_record(&data, &thread.facts, sizeof thread.facts) ||
        thread.facts.state >= ARRAY_LENGTH(states) || threads->count == MAX_THREADS)
        return malformed(err);
    thread.facts.name[sizeof thread.facts.name - 1] = '\0';
    thread.directory = take_text(&data);
    thread.waits_for = take_text(&data);
    while (data.size > 0) {
        AUTO_FREE char *word = take_text(&data);
        string_list_add(&thread.command, word);
    }
    threads->items =
        memory_grow(threads->items, &threads->capacity, threads->count + 1, sizeof thread);
    threads->items[threads->count++] = thread;
    return true;
}

static int compare_threads(const void *first, const void *second) {
    const struct abi_thread *a = &((const struct guest_thread *)first)->facts;
    const struct abi_thread *b = &((const struct guest_thread *)second)->facts;
    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    /* Ids start again from low numbers when they run out, but the leader stays first. */
    uint32_t ours = a->tid - a->pid;
    uint32_t theirs = b->tid - b->pid;
    return (ours > theirs) - (ours < theirs);
}

bool inspect_threads(struct guest_threads *out, struct machine *machine, struct error *err) {
    *out = (struct guest_threads){0};
    struct machine_inspection inspection = {
        .kind = ABI_INSPECT_THREADS, .reply = add_thread, .context = out};
    int status = 0;
    if (!machine_inspect(machine, &inspection, &status, err))
        return false;
    if (out->count > 0)
        qsort(out->items, out->count, sizeof *out->items, compare_threads);
    return true;
}

void guest_threads_free(struct guest_threads *threads) {
    for (size_t i = 0; i < threads->count; i++) {
        free(threads->items[i].directory);
        free(threads->items[i].waits_for);
        string_list_free(&threads->items[i].command);
    }
    free(threads->items);
    *threads = (struct guest_threads){0};
}

const char *guest_state_name(enum abi_thread_state state) {
    return states[state];
}

struct file_reader {
    const struct file_request *request;
    const struct file_visitor *visitor;
    bool in_regular_file;
};

static bool pass_file(void *context, enum abi_reply reply, uint64_t value UNUSED,
                      struct machine_bytes data, struct error *err) {
    struct file_reader *reader = context;
    const struct file_visitor *visitor = reader->visitor;
    if (reply == ABI_REPLY_DATA && reader->in_regular_file && visitor->data)
        return visitor->data(visitor->context, data, err);
    if (reply == ABI_REPLY_WARNING) {
        AUTO_FREE char *text = take_text(&data);
        if (reader->request->warnings->count < MAX_WARNINGS)
            string_list_add(reader->request->warnings, text);
        return true;
    }
    struct guest_file file;
    if (reply != ABI_REPLY_FILE || !take_record(&data, &file.facts, sizeof file.facts))
        return malformed(err);
    AUTO_FREE char *path = take_text(&data);
    AUTO_FREE char *target = take_text(&data);
    file.path = path;
    file.target = target;
    reader->in_regular_file = S_ISREG(file.facts.mode);
    return visitor->file(visitor->context, &file, err);
}

bool inspect_files(struct machine *machine, const struct file_request *request,
                   const struct file_visitor *visitor, struct error *err) {
    struct file_reader reader = {request, visitor, false};
    struct machine_inspection inspection = {
        .kind = ABI_INSPECT_FILES,
        .flags = request->flags,
        .pid = request->pid,
        .arguments = request->paths,
        .reply = pass_file,
        .context = &reader,
    };
    int status = 0;
    return machine_inspect(machine, &inspection, &status, err);
}
