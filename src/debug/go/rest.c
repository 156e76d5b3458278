#include "debug/go/rest.h"

#include "debug/go/frames.h"
#include "debug/go/waits.h"

#include <string.h>
#include <sys/syscall.h>

enum { WORD = 8, MAX_PROCESSORS = 1024, MAX_TIMERS = 1 << 20 };

/* The timers are about ten thousand bytes into a processor's record, runtime.p. */
enum { PROCESSOR_WORDS = 2048 };

/* Offsets in a timer, and the size of an entry in a heap of them. */
struct timer_format {
    uint64_t entry_size, owner, function, argument;
};

static struct timer_format timer_format(const struct go_program *program) {
    if (program->release < 23)
        return (struct timer_format){8, .owner = 0, .function = 24, .argument = 40};
    if (program->release < 25)
        return (struct timer_format){16, .owner = 64, .function = 32, .argument = 48};
    return (struct timer_format){16, .owner = 72, .function = 40, .argument = 56};
}

/* A stopped timer stays in its heap for a while. */
static bool is_stopped(const struct go_process *go, uint64_t timer) {
    enum { OLD_STATUS = 64, DELETED = 3, STATE = 9, ZOMBIE = 4 };
    return go->program->release < 23 ? (uint32_t)go_word(go, timer + OLD_STATUS) == DELETED
                                     : go_word(go, timer + STATE) & ZOMBIE;
}

struct inquiry {
    const struct go_process *go;
    bool waits_for_child;
    struct u64_map awaited; /* channels */
    size_t timers;
};

static void inquiry_free(struct inquiry *self) {
    u64_map_free(&self->awaited);
}

static bool is_go_tool(const struct go_process *go) {
    return go_table_function_named(&go->program->table, "cmd/go/internal/work.(*Builder).Do",
                                   &(struct go_function){0});
}

/* The alarm of `go test` can only fail the test, unless that is waiting to see a child fail so. */
static bool is_harmless(const struct inquiry *self, uint64_t timer) {
    const struct go_process *go = self->go;
    struct timer_format format = timer_format(go->program);
    const char *function = go_function_name(go, go_word(go, go_word(go, timer + format.function)));
    uint64_t argument = go_word(go, timer + format.argument);
    if (is_stopped(go, timer))
        return true;
    if (GO_NAME_IS(function, "time.sendTime"))
        return !u64_map_get(&self->awaited, argument);
    return GO_NAME_IS(function, "time.goFunc") && !self->waits_for_child &&
           GO_NAME_IS(go_function_name(go, go_word(go, argument)), "testing.(*M).startAlarm...");
}

/* The heap is the slice whose timers point back at the processor or, since Go 1.23, at the lock
 * before it. */
static bool has_harmless_timers(struct inquiry *self, uint64_t processor) {
    const struct go_process *go = self->go;
    struct timer_format format = timer_format(go->program);
    uint64_t words[PROCESSOR_WORDS];
    if (!process_read(go->process, processor, words, sizeof words))
        return false;
    for (size_t i = 1; i + 2 < PROCESSOR_WORDS; i++) {
        uint64_t owner = go->program->release < 23 ? processor : processor + (i - 1) * WORD;
        uint64_t count = words[i + 1];
        if (!count || count > words[i + 2] || words[i + 2] > UINT32_MAX || words[i] % WORD ||
            go_word(go, go_word(go, words[i]) + format.owner) != owner)
            continue;
        for (uint64_t j = 0; j < count; j++, self->timers++)
            if (j == MAX_TIMERS ||
                !is_harmless(self, go_word(go, words[i] + j * format.entry_size)))
                return false;
    }
    return true;
}

static bool are_timers_harmless(struct inquiry *self) {
    const struct go_process *go = self->go;
    uint64_t list = go->module->bias + go->program->processors;
    uint64_t count = go->program->processors ? go_word(go, list + WORD) : 0;
    for (uint64_t i = 0; i < count; i++)
        if (i == MAX_PROCESSORS ||
            !has_harmless_timers(self, go_word(go, go_word(go, list) + i * WORD)))
            return false;
    return count > 0;
}

static bool calls_finalizer_api(const struct go_process *go, const struct go_function *function) {
    enum { CALL = 0xe8, CALL_SIZE = 5 };
    struct go_bytes code = go_program_code(go->module->object, function);
    for (size_t at = 0; at + CALL_SIZE <= code.size; at++) {
        int32_t distance = 0;
        memcpy(&distance, code.data + at + 1, sizeof distance);
        uint64_t target = function->start + at + CALL_SIZE + (uint64_t)(int64_t)distance;
        if (code.data[at] == CALL && GO_NAME_IS(go_function_name(go, go->module->bias + target),
                                                "runtime.SetFinalizer", "runtime.AddCleanup..."))
            return true;
    }
    return false;
}

static bool is_of_library(const struct go_program *program, const struct go_function *function) {
    struct go_places places;
    go_table_places(&program->table, function, function->start, &places);
    return go_rank_source(program, places.items[places.count - 1].file) == RANK_RUNTIME;
}

/* Those of the standard library only close files. */
static bool sets_finalizers(const struct go_process *go) {
    const struct go_table *table = &go->program->table;
    struct go_function function;
    for (uint64_t i = 0; i < table->header.function_count; i++)
        if (go_table_function(table, i, &function) && !is_of_library(go->program, &function) &&
            calls_finalizer_api(go, &function))
            return true;
    return false;
}

/* Once it has collected, the runtime does so at least every two minutes, which may run a finalizer.
 */
static bool are_goroutines_at_rest(struct inquiry *self) {
    const struct go_process *go = self->go;
    AUTO_BUFFER struct buffer list = {0};
    if (!goroutines_list(go, &list))
        return false;
    const struct goroutine *goroutines = (const struct goroutine *)list.data;
    bool has_collected = false;
    bool is_wait_new = false;
    for (size_t i = 0; i < BUFFER_COUNT(&list, *goroutines); i++) {
        const struct goroutine *goroutine = &goroutines[i];
        char state[GOROUTINE_STATE_SIZE];
        if (goroutine->status == GOROUTINE_ON_THREAD)
            continue;
        if (GO_NAME_IS(goroutine_state(go, goroutine, state), "runnable", "waiting", "sleep"))
            return false;
        has_collected |= GO_NAME_IS(state, "GC worker...");
        is_wait_new |= !goroutine->has_waited_through_collection &&
                       GO_NAME_IS(state, "chan ...", "select...", "semacquire", "sync....");
        AUTO_BUFFER struct buffer channels = {0};
        waits_list_channels(go, goroutine, &channels);
        /* Its channel has not been found, and may be a timer's. */
        if (!channels.size && GO_NAME_IS(state, "chan receive"))
            return false;
        for (size_t j = 0; j < BUFFER_COUNT(&channels, uint64_t); j++)
            *u64_map_at(&self->awaited, ((const uint64_t *)channels.data)[j]) = true;
    }
    return !has_collected || !is_wait_new || !sets_finalizers(go);
}

static bool has_thread_in(const struct process *process, int64_t call) {
    AUTO_BUFFER struct buffer list = {0};
    struct error ignored;
    guest_tasks(process->guest, &list, &ignored);
    const struct guest_task *tasks = (const struct guest_task *)list.data;
    for (size_t i = 0; i < BUFFER_COUNT(&list, *tasks); i++)
        if (tasks[i].pid == process->pid && tasks[i].system_call == call)
            return true;
    return false;
}

static bool recognise(struct process *process, const struct guest_task *task) {
    return goroutines_own_thread(process, task->user.fs_base);
}

static bool is_at_rest(const struct stack *thread, bool has_timeout) {
    if (!has_timeout)
        return true;
    /* Until every processor is idle, sysmon sleeps rather than waits. It may then be the only
     * thread that will notice a descriptor that is ready. */
    if (thread->task.system_call == SYS_nanosleep)
        return false;
    /* Any thread but the scheduler's is in a goroutine's own system call, or is C code's. */
    const struct frame *frames = thread->frames;
    bool polls = thread->task.system_call == SYS_epoll_pwait;
    bool is_scheduler = false;
    for (size_t i = 0; i < thread->count; i++)
        is_scheduler |= GO_NAME_IS(frames[i].function, "runtime.sysmon", "runtime.findRunnable",
                                   "runtime.findrunnable");
    CLEANUP(inquiry_free)
    struct inquiry self = {go_process_of(thread->process),
                           .waits_for_child = has_thread_in(thread->process, SYS_waitid) ||
                                              has_thread_in(thread->process, SYS_wait4)};
    if (!is_scheduler || !are_goroutines_at_rest(&self))
        return false;
    /* The go tool's only timer kills a test that has outlived its own alarm. */
    if (self.waits_for_child && is_go_tool(self.go))
        return true;
    /* A poll has a timeout only for a timer, so without one the heaps have not been found. */
    return are_timers_harmless(&self) && (self.timers || !polls);
}

const struct rest_rules go_rest_rules = {recognise, is_at_rest};
