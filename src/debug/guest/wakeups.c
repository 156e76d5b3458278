#include "debug/guest/wakeups.h"

#include "base/units.h"
#include "debug/guest/internal.h"

#include <netinet/tcp.h>
#include <sys/syscall.h>

#define KERNEL_IMAGE 0xffffffff80000000ULL

/* By then TCP has sent again whatever it was going to, unless it is still trying to connect. */
#define NETWORK_SETTLES_NS (20 * NS_PER_SECOND)

enum { WORD = 8, TASK_INTERRUPTIBLE = 1, MAX_DESCRIPTORS = 1 << 16, MAX_TIMERS = 1 << 16 };

/* Offsets in an hrtimer_sleeper, which starts with its node in a tree, and in an
 * hrtimer_clock_base. */
enum { NODE_RIGHT = 8, NODE_LEFT = 16, TIMER_BASE = 48, SLEEPER_TASK = 64 };
enum { BASE_CPU = 0, BASE_INDEX = 8, BASE_TREE = 32, BASE_SIZE = 64, BASE_COUNT = 8 };

/* A task's files_struct follows its fs_struct. These are offsets in that and in its fdtable. */
enum { FILES_TABLE = 24, FILES_FIRST_TABLE = 32, TABLE_SIZE = 0, TABLE_FILES = 8 };

/* Offsets in a file, in the socket that it leads to, and in that one's sock. */
enum { FILE_PRIVATE = 32, SOCKET_FILE = 16, SOCKET_SOCK = 24, SOCK_STATE = 18 };

struct descriptors {
    uint64_t files, count;
};

static bool find_descriptors(struct guest *guest, const struct guest_task *task,
                             struct descriptors *out) {
    enum { FIRST_COUNT = 64 };
    uint64_t all = guest_word(guest, task->address + guest->layout.task_files + WORD);
    uint64_t table = guest_word(guest, all + FILES_TABLE);
    *out = (struct descriptors){guest_word(guest, table + TABLE_FILES),
                                guest_half_word(guest, table + TABLE_SIZE)};
    return guest_half_word(guest, all + FILES_FIRST_TABLE + TABLE_SIZE) == FIRST_COUNT &&
           out->files && out->count <= MAX_DESCRIPTORS;
}

enum file_kind { FILE_OTHER, FILE_PIPE, FILE_SOCKET };

static uint64_t file_of(struct guest *guest, struct descriptors all, uint64_t descriptor) {
    return descriptor < all.count ? guest_word(guest, all.files + descriptor * WORD) : 0;
}

/* Both are in no directory. A pipe has no name, and a socket has that of its protocol. */
static enum file_kind kind_of(struct guest *guest, uint64_t file) {
    const struct abi_layout *layout = &guest->layout;
    uint64_t entry = file ? guest_word(guest, file + layout->file_path + WORD) : 0;
    if (!entry || guest_word(guest, entry + layout->dentry_parent) != entry)
        return FILE_OTHER;
    char first = 0;
    guest_load(guest, guest_word(guest, entry + layout->dentry_name), &first, sizeof first);
    if (first >= 'A' && first <= 'Z')
        return FILE_SOCKET;
    return first ? FILE_OTHER : FILE_PIPE;
}

static bool may_be_connecting(struct guest *guest, uint64_t file) {
    uint64_t socket = guest_word(guest, file + FILE_PRIVATE);
    uint8_t state = 0;
    guest_load(guest, guest_word(guest, socket + SOCKET_SOCK) + SOCK_STATE, &state, sizeof state);
    return guest_word(guest, socket + SOCKET_FILE) != file || state == TCP_SYN_SENT;
}

static bool are_sockets_settled(struct guest *guest, const struct guest_task *task,
                                uint64_t quiet_ns) {
    struct descriptors all;
    if (!find_descriptors(guest, task, &all))
        return false;
    for (uint64_t i = 0; i < all.count; i++) {
        uint64_t file = file_of(guest, all, i);
        if (kind_of(guest, file) == FILE_SOCKET &&
            (quiet_ns < NETWORK_SETTLES_NS || may_be_connecting(guest, file)))
            return false;
    }
    return true;
}

bool wakeups_need_thread_or_timer(struct guest *guest, const struct guest_task *task,
                                  uint64_t quiet_ns) {
    struct descriptors all;
    if (task->state != ABI_THREAD_BLOCKED ||
        !(guest_half_word(guest, task->address + guest->layout.task_state) & TASK_INTERRUPTIBLE))
        return false;
    switch (task->system_call) {
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
    case SYS_flock:
        return true;
    case SYS_read:
    case SYS_readv:
    case SYS_write:
    case SYS_writev:
        return find_descriptors(guest, task, &all) &&
               kind_of(guest, file_of(guest, all, (uint32_t)task->user.general[RDI])) == FILE_PIPE;
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return are_sockets_settled(guest, task, quiet_ns);
    default:
        return false;
    }
}

/* A timeout is a timer on the thread's stack in the kernel, and leads to the queues of all timers.
 * This gives the first of them, or 0. */
static uint64_t find_queues(struct guest *guest, const struct guest_task *task) {
    const struct abi_layout *layout = &guest->layout;
    uint64_t end = guest_word(guest, task->address + layout->task_stack) + layout->stack_registers;
    for (uint64_t at = guest_word(guest, task->address + layout->task_stack_pointer);
         at < end && end - at <= layout->stack_registers; at += WORD) {
        if (guest_word(guest, at + SLEEPER_TASK) != task->address)
            continue;
        uint64_t base = guest_word(guest, at + TIMER_BASE);
        uint64_t first = base - (uint64_t)guest_half_word(guest, base + BASE_INDEX) * BASE_SIZE;
        bool fits = base >= KERNEL_IMAGE;
        for (uint64_t i = 0; fits && i < BASE_COUNT; i++)
            fits = guest_half_word(guest, first + i * BASE_SIZE + BASE_INDEX) == i &&
                   guest_word(guest, first + i * BASE_SIZE + BASE_CPU) ==
                       guest_word(guest, base + BASE_CPU);
        if (fits)
            return first;
    }
    return 0;
}

/* The thread on whose stack the timer is, or 0. */
static uint32_t sleeper_of(struct guest *guest, const struct buffer *list, uint64_t timer) {
    const struct guest_task *tasks = (const struct guest_task *)list->data;
    uint64_t task = guest_word(guest, timer + SLEEPER_TASK);
    uint64_t stack = guest_word(guest, task + guest->layout.task_stack);
    for (size_t i = 0; i < BUFFER_COUNT(list, *tasks); i++)
        if (tasks[i].address == task && timer - stack < guest->layout.stack_registers)
            return tasks[i].tid;
    return 0;
}

bool wakeups_list_timeouts(struct guest *guest, const struct buffer *tasks, struct u64_map *out) {
    uint64_t queues = 0;
    for (size_t i = 0; !queues && i < BUFFER_COUNT(tasks, struct guest_task); i++)
        queues = find_queues(guest, (const struct guest_task *)tasks->data + i);
    AUTO_BUFFER struct buffer nodes = {0};
    for (uint64_t i = 0; queues && i < BASE_COUNT; i++)
        buffer_append(&nodes, &(uint64_t){guest_word(guest, queues + i * BASE_SIZE + BASE_TREE)},
                      WORD);
    for (size_t i = 0; i < BUFFER_COUNT(&nodes, uint64_t); i++) {
        uint64_t timer = ((const uint64_t *)nodes.data)[i];
        if (!timer)
            continue;
        /* The kernel's own timers, such as the tick, are in its static data. */
        uint32_t tid = timer < KERNEL_IMAGE ? sleeper_of(guest, tasks, timer) : 0;
        if (i > MAX_TIMERS || (timer < KERNEL_IMAGE && !tid))
            return false;
        if (tid)
            *u64_map_at(out, tid) = true;
        uint64_t children[] = {guest_word(guest, timer + NODE_LEFT),
                               guest_word(guest, timer + NODE_RIGHT)};
        buffer_append(&nodes, children, sizeof children);
    }
    return out->count > 0;
}
