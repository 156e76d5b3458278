/* The kernel's list of tasks, and each one's registers. */
#include "debug/guest/internal.h"

#include <stdlib.h>
#include <string.h>

enum { USER_RING = 3 };

/* The kernel's struct pt_regs, which is part of its ABI. Entry pushes it from the end. */
struct saved_registers {
    uint64_t pushed[15];
    int64_t system_call;
    uint64_t rip, cs, rflags, rsp, ss;
};

static const uint8_t pushed_order[] = {R15, R14, R13, R12, RBP, RBX, R11, R10,
                                       R9,  R8,  RAX, RCX, RDX, RSI, RDI};
enum { PUSHED_RSI = 13 };

/* What a context switch leaves on the stack, below its return address. */
static const uint8_t switched_order[] = {R15, R14, R13, R12, RBX, RBP};
enum { SWITCH_PUSHES = ARRAY_LENGTH(switched_order) };

/* Returns false to stop. */
typedef bool task_visitor(struct guest *guest, uint64_t task, void *context);

static bool is_living_job_thread(struct guest *guest, uint64_t task) {
    const struct abi_layout *layout = &guest->layout;
    return guest_half_word(guest, task + layout->task_number) &&
           !guest_half_word(guest, task + layout->task_exit_state) &&
           !(guest_half_word(guest, task + layout->task_flags) & layout->flag_worker);
}

/* With `pid` 0, it visits every process. */
static void visit_tasks(struct guest *guest, uint32_t pid, task_visitor *visit, void *context) {
    const struct abi_layout *layout = &guest->layout;
    uint64_t processes = layout->init_task + layout->task_processes;
    size_t seen = 0;
    for (uint64_t link = guest_word(guest, processes);
         link && link != processes && seen++ < GUEST_MAX_ITEMS; link = guest_word(guest, link)) {
        uint64_t leader = link - layout->task_processes;
        if (pid && guest_half_word(guest, leader + layout->task_pid) != pid)
            continue;
        uint64_t threads = guest_word(guest, leader + layout->task_signal) + layout->signal_threads;
        for (uint64_t at = guest_word(guest, threads);
             at && at != threads && seen++ < GUEST_MAX_ITEMS; at = guest_word(guest, at)) {
            uint64_t task = at - layout->task_threads;
            if (is_living_job_thread(guest, task) && !visit(guest, task, context))
                return;
        }
    }
}

static uint64_t current_task(struct guest *guest) {
    return guest_word(guest, guest->layout.current_task);
}

static uint64_t saved_at(struct guest *guest, uint64_t task) {
    return guest_word(guest, task + guest->layout.task_stack) + guest->layout.stack_registers;
}

static void take_frame(const struct saved_registers *saved, struct engine_registers *out) {
    out->rip = saved->rip;
    out->rflags = saved->rflags;
    out->general[RSP] = saved->rsp;
}

static void take_saved(struct guest *guest, uint64_t address, struct guest_task *out) {
    struct saved_registers saved;
    guest_load(guest, address, &saved, sizeof saved);
    for (size_t i = 0; i < ARRAY_LENGTH(pushed_order); i++)
        out->user.general[pushed_order[i]] = saved.pushed[i];
    take_frame(&saved, &out->user);
    out->system_call = saved.system_call < 0 ? -1 : saved.system_call;
}

/* Until a system call has pushed them all, the thread's registers are still in the CPU. */
static bool take_entering_call(struct guest *guest, const struct engine_registers *cpu,
                               struct guest_task *out) {
    const struct abi_layout *layout = &guest->layout;
    bool on_stack = cpu->rip >= layout->system_call_on_stack;
    if (cpu->rip < layout->system_call_entry || cpu->rip >= layout->system_call_saved ||
        (on_stack && cpu->general[RSP] <= saved_at(guest, out->address)))
        return false;
    memcpy(out->user.general, cpu->general, sizeof cpu->general);
    out->user.rip = cpu->general[RCX];
    out->user.rflags = cpu->general[R11];
    if (on_stack)
        out->user.general[RSP] = guest_word(guest, layout->user_stack_pointer);
    out->system_call = (int32_t)cpu->general[RAX];
    return true;
}

/* An interrupt pushes them on a stack of its own, and only then copies them to the task's. The end
 * of a system call passes over that stack too. */
static bool take_entering_interrupt(struct guest *guest, const struct engine_registers *cpu,
                                    struct guest_task *out) {
    const struct abi_layout *layout = &guest->layout;
    uint64_t rsp = cpu->general[RSP];
    if (rsp - layout->entry_area >= layout->entry_area_size ||
        (cpu->rip >= layout->system_call_entry && cpu->rip <= layout->system_call_return))
        return false;
    struct saved_registers saved;
    uint64_t address = (rsp | (ENGINE_PAGE_SIZE - 1)) + 1 - sizeof saved;
    guest_load(guest, address, &saved, sizeof saved);
    if ((saved.cs & USER_RING) != USER_RING)
        return false;
    if (rsp <= address) {
        take_saved(guest, address, out);
    } else {
        memcpy(out->user.general, cpu->general, sizeof cpu->general);
        if (rsp <= address + PUSHED_RSI * sizeof(uint64_t))
            out->user.general[RSI] = saved.pushed[PUSHED_RSI];
        take_frame(&saved, &out->user);
    }
    out->system_call = -1;
    return true;
}

/* A context switch moves to the next task's stack before it loads that task's bases, and only then
 * makes it the current one. Every task's stack starts with the same word. */
static bool is_switching_away(struct guest *guest, uint64_t task, uint64_t rsp) {
    enum { STACK_END_MAGIC = 0x57ac6e9d };
    uint64_t size = guest->layout.stack_registers + sizeof(struct saved_registers);
    uint64_t stack = rsp & ~(size - 1);
    return guest_is_kernel_address(rsp) && guest_word(guest, stack) == STACK_END_MAGIC &&
           stack != guest_word(guest, task + guest->layout.task_stack);
}

/* A program can change its bases without telling the kernel, which saves them only at a switch. */
static void take_bases(struct guest *guest, const struct engine_registers *cpu,
                       struct guest_task *out) {
    if (out->on_cpu && !is_switching_away(guest, out->address, cpu->general[RSP])) {
        out->user.fs_base = cpu->fs_base;
        out->user.gs_base =
            guest_is_kernel_address(cpu->gs_base) ? cpu->other_gs_base : cpu->gs_base;
    } else {
        out->user.fs_base = guest_word(guest, out->address + guest->layout.task_fs_base);
        out->user.gs_base = guest_word(guest, out->address + guest->layout.task_gs_base);
    }
}

static void find_registers(struct guest *guest, struct guest_task *out) {
    struct engine_registers cpu = {0};
    if (out->on_cpu)
        engine_registers(guest_engine(guest), &cpu);
    if (cpu.user) {
        out->user = cpu;
        out->system_call = -1;
        return;
    }
    out->user = (struct engine_registers){.cr3 = out->page_table, .user = true};
    take_bases(guest, &cpu, out);
    if (!out->on_cpu ||
        (!take_entering_call(guest, &cpu, out) && !take_entering_interrupt(guest, &cpu, out)))
        take_saved(guest, saved_at(guest, out->address), out);
}

static uint8_t byte_at(struct guest *guest, uint64_t address) {
    return (uint8_t)guest_half_word(guest, address);
}

static enum abi_thread_state state_of(struct guest *guest, uint64_t task) {
    const struct abi_layout *layout = &guest->layout;
    uint32_t state = guest_half_word(guest, task + layout->task_state);
    uint8_t frozen = byte_at(guest, task + layout->task_frozen_state);
    if (byte_at(guest, task + layout->task_frozen) && frozen < ABI_THREAD_ZOMBIE)
        return frozen;
    if (byte_at(guest, task + layout->task_held))
        return ABI_THREAD_HELD;
    if (state & layout->state_traced)
        return ABI_THREAD_TRACED;
    if (state & layout->state_stopped)
        return ABI_THREAD_STOPPED;
    if (state)
        return ABI_THREAD_BLOCKED;
    return task == current_task(guest) ? ABI_THREAD_RUNNING : ABI_THREAD_RUNNABLE;
}

uint64_t guest_page_table(struct guest *guest, uint64_t task) {
    const struct abi_layout *layout = &guest->layout;
    uint64_t memory = guest_word(guest, task + layout->task_memory);
    return memory ? guest_word(guest, memory + layout->memory_page_table) - layout->direct_map : 0;
}

static void describe(struct guest *guest, uint64_t task, struct guest_task *out) {
    const struct abi_layout *layout = &guest->layout;
    *out = (struct guest_task){
        .pid = guest_half_word(guest, task + layout->task_pid),
        .tid = guest_half_word(guest, task + layout->task_tid),
        .on_cpu = task == current_task(guest),
        .state = state_of(guest, task),
        .page_table = guest_page_table(guest, task),
        .address = task,
    };
    guest_load(guest, task + layout->task_name, out->name, sizeof out->name - 1);
    find_registers(guest, out);
}

static bool add_task(struct guest *guest, uint64_t task, void *list) {
    struct guest_task found;
    describe(guest, task, &found);
    buffer_append(list, &found, sizeof found);
    return true;
}

static int compare_tasks(const void *first, const void *second) {
    const struct guest_task *a = first;
    const struct guest_task *b = second;
    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    /* Ids start again from low numbers when they run out, but the leader stays first. */
    uint32_t ours = a->tid - a->pid;
    uint32_t theirs = b->tid - b->pid;
    return (ours > theirs) - (ours < theirs);
}

bool guest_tasks(struct guest *guest, struct buffer *out, struct error *err) {
    if (!current_task(guest))
        return error_set(err, "the guest's kernel is too damaged at that step to list its threads");
    size_t start = out->size;
    visit_tasks(guest, 0, add_task, out);
    if (out->size > start)
        qsort(out->data + start, (out->size - start) / sizeof(struct guest_task),
              sizeof(struct guest_task), compare_tasks);
    return true;
}

struct task_search {
    uint32_t tid;
    uint64_t found;
};

static bool match_tid(struct guest *guest, uint64_t task, void *context) {
    struct task_search *search = context;
    if (guest_half_word(guest, task + guest->layout.task_tid) == search->tid)
        search->found = task;
    return !search->found;
}

bool guest_find_task(struct guest *guest, uint32_t tid, struct guest_task *out) {
    struct task_search search = {tid, 0};
    visit_tasks(guest, 0, match_tid, &search);
    if (search.found)
        describe(guest, search.found, out);
    return search.found != 0;
}

static bool match_memory(struct guest *guest, uint64_t task, void *found) {
    if (!guest_word(guest, task + guest->layout.task_memory))
        return true;
    *(uint64_t *)found = task;
    return false;
}

uint64_t guest_task_with_memory(struct guest *guest, uint32_t pid) {
    uint64_t found = 0;
    if (pid)
        visit_tasks(guest, pid, match_memory, &found);
    else
        match_memory(guest, current_task(guest), &found);
    return found;
}

void guest_on_cpu(struct guest *guest, uint32_t *pid, uint32_t *tid) {
    uint64_t task = current_task(guest);
    bool counts = is_living_job_thread(guest, task);
    *pid = counts ? guest_half_word(guest, task + guest->layout.task_pid) : 0;
    *tid = counts ? guest_half_word(guest, task + guest->layout.task_tid) : 0;
}

bool guest_kernel_registers(struct guest *guest, const struct guest_task *task,
                            struct engine_registers *out) {
    if (task->on_cpu) {
        engine_registers(guest_engine(guest), out);
        return !out->user;
    }
    uint64_t frame[SWITCH_PUSHES + 1];
    uint64_t rsp = guest_word(guest, task->address + guest->layout.task_stack_pointer);
    guest_load(guest, rsp, frame, sizeof frame);
    *out = (struct engine_registers){.rip = frame[SWITCH_PUSHES], .fs_base = task->user.fs_base};
    for (size_t i = 0; i < SWITCH_PUSHES; i++)
        out->general[switched_order[i]] = frame[i];
    out->general[RSP] = rsp + sizeof frame;
    return true;
}

bool guest_set_registers(struct guest *guest, const struct guest_task *task) {
    struct engine_registers cpu;
    struct guest_task scratch = *task;
    engine_registers(guest_engine(guest), &cpu);
    if (task->on_cpu && cpu.user) {
        engine_set_registers(guest_engine(guest), &task->user);
        return true;
    }
    if (task->on_cpu && (take_entering_call(guest, &cpu, &scratch) ||
                         take_entering_interrupt(guest, &cpu, &scratch)))
        return false;
    struct saved_registers saved;
    uint64_t address = saved_at(guest, task->address);
    guest_load(guest, address, &saved, sizeof saved);
    for (size_t i = 0; i < ARRAY_LENGTH(pushed_order); i++)
        saved.pushed[i] = task->user.general[pushed_order[i]];
    saved.rip = task->user.rip;
    saved.rsp = task->user.general[RSP];
    saved.rflags ^= (saved.rflags ^ task->user.rflags) & (FLAGS_STATUS | FLAG_DF);
    saved.system_call = task->system_call;
    return guest_write(guest, 0, address, &saved, sizeof saved) == sizeof saved;
}
