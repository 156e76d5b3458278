/* Sets breakpoints and watchpoints, runs in either direction, and tells gdb why the process
 * stopped. */
#include "base/file.h"
#include "debug/gdb/internal.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

enum { SIGNAL_COUNT = 64, GDB_REALTIME_32 = 77, GDB_REALTIME_33 = 45, GDB_REALTIME_64 = 78 };
enum { FIRST_REALTIME = 32, GDB_UNKNOWN_SIGNAL = 143 };

/* The protocol numbers signals in a way of its own. */
static int signal_for_gdb(int number) {
    static const uint8_t classic[FIRST_REALTIME] = {
        [SIGHUP] = 1,   [SIGINT] = 2,    [SIGQUIT] = 3,  [SIGILL] = 4,   [SIGTRAP] = 5,
        [SIGABRT] = 6,  [SIGFPE] = 8,    [SIGKILL] = 9,  [SIGBUS] = 10,  [SIGSEGV] = 11,
        [SIGSYS] = 12,  [SIGPIPE] = 13,  [SIGALRM] = 14, [SIGTERM] = 15, [SIGURG] = 16,
        [SIGSTOP] = 17, [SIGTSTP] = 18,  [SIGCONT] = 19, [SIGCHLD] = 20, [SIGTTIN] = 21,
        [SIGTTOU] = 22, [SIGIO] = 23,    [SIGXCPU] = 24, [SIGXFSZ] = 25, [SIGVTALRM] = 26,
        [SIGPROF] = 27, [SIGWINCH] = 28, [SIGUSR1] = 30, [SIGUSR2] = 31, [SIGPWR] = 32,
    };
    if (number < 1 || number > SIGNAL_COUNT)
        return GDB_UNKNOWN_SIGNAL;
    if (number < FIRST_REALTIME)
        return classic[number] ? classic[number] : GDB_UNKNOWN_SIGNAL;
    if (number == FIRST_REALTIME || number == SIGNAL_COUNT)
        return number == FIRST_REALTIME ? GDB_REALTIME_32 : GDB_REALTIME_64;
    return GDB_REALTIME_33 + number - FIRST_REALTIME - 1;
}

bool gdb_pass_signals(struct gdb_server *server, const char *text, struct buffer *reply,
                      struct error *err UNUSED) {
    server->motion.quiet_signals = 0;
    while (*text) {
        uint64_t passed = gdb_take_number(&text);
        for (int number = 1; number <= SIGNAL_COUNT; number++)
            if ((uint64_t)signal_for_gdb(number) == passed)
                server->motion.quiet_signals |= 1ULL << (number - 1);
    }
    return gdb_reply_status(reply, true);
}

static void remove_item(struct buffer *list, const void *item, size_t size) {
    for (size_t at = 0; at < list->size; at += size) {
        if (memcmp(list->data + at, item, size) == 0) {
            memmove(list->data + at, list->data + list->size - size, size);
            buffer_truncate(list, list->size - size);
            return;
        }
    }
}

static bool change_probe(struct gdb_server *server, const char *text, struct buffer *reply,
                         void (*change)(struct buffer *list, const void *item, size_t size)) {
    static const unsigned kinds[] = {0, 0, ENGINE_WATCH_WRITE, ENGINE_WATCH_READ,
                                     ENGINE_WATCH_READ | ENGINE_WATCH_WRITE};
    uint64_t type = gdb_take_number(&text);
    if (type >= ARRAY_LENGTH(kinds))
        return true;
    struct engine_watch watch;
    memset(&watch, 0, sizeof watch); /* its padding is compared too */
    watch.address = gdb_take_number(&text);
    watch.size = gdb_take_number(&text);
    watch.kinds = kinds[type];
    watch.is_virtual = true;
    if (watch.kinds)
        change(&server->motion.watches, &watch, sizeof watch);
    else
        change(&server->motion.breakpoints, &watch.address, sizeof watch.address);
    return gdb_reply_status(reply, true);
}

bool gdb_add_probe(struct gdb_server *server, const char *text, struct buffer *reply,
                   struct error *err UNUSED) {
    return change_probe(server, text, reply, buffer_append);
}

bool gdb_remove_probe(struct gdb_server *server, const char *text, struct buffer *reply,
                      struct error *err UNUSED) {
    return change_probe(server, text, reply, remove_item);
}

/* Each stop is told as one thread's. */
static uint32_t choose_thread(struct gdb_server *server) {
    AUTO_BUFFER struct buffer list = {0};
    struct guest_task task;
    struct error ignored;
    if (gdb_find_thread(server, server->halt.tid, &task))
        return task.tid;
    if (server->halt.in_kernel)
        return GDB_CPU_THREAD;
    if (gdb_find_thread(server, server->tid, &task))
        return task.tid;
    guest_tasks(server->view.guest, &list, &ignored);
    const struct guest_task *tasks = (const struct guest_task *)list.data;
    for (size_t i = 0; i < BUFFER_COUNT(&list, *tasks); i++)
        if (tasks[i].pid == server->motion.pid && tasks[i].page_table)
            return tasks[i].tid;
    server->halt.in_kernel = true;
    return GDB_CPU_THREAD;
}

bool gdb_report_halt(struct gdb_server *server, const char *text UNUSED, struct buffer *reply,
                     struct error *err UNUSED) {
    const struct halt *halt = &server->halt;
    int number = halt->cause == HALT_SIGNAL        ? halt->code
                 : halt->cause == HALT_INTERRUPTED ? SIGINT
                                                   : SIGTRAP;
    server->tid = choose_thread(server);
    server->stepped_tid = server->asked_tid = 0;
    buffer_format(reply, "T%02xthread:p%x.%x;", signal_for_gdb(number), server->motion.pid,
                  server->tid);
    if (halt->cause == HALT_BREAKPOINT)
        buffer_format(reply, "swbreak:;");
    if (halt->cause == HALT_WATCH)
        buffer_format(reply, "%swatch:%" PRIx64 ";",
                      halt->kinds == ENGINE_WATCH_WRITE  ? ""
                      : halt->kinds == ENGINE_WATCH_READ ? "r"
                                                         : "a",
                      halt->address);

    return true;
}

static void tell(struct gdb_server *server, const char *text) {
    gdb_print(&server->connection, text, strlen(text));
}

static void tell_exit(struct gdb_server *server) {
    int status = server->halt.code;
    char name[SIGNAL_NAME_SIZE];
    AUTO_FREE char *how = !status ? memory_copy_string("exited normally")
                          : WIFEXITED(status)
                              ? memory_format("exited with code %d", WEXITSTATUS(status))
                              : memory_format("terminated with signal %s",
                                              outcome_signal_name(WTERMSIG(status), name));
    AUTO_FREE char *line = memory_format("[Process %u %s. You can still go back from here.]\n",
                                         server->motion.pid, how);
    tell(server, line);
}

static bool report_exec(struct gdb_server *server, struct buffer *reply, struct error *err) {
    AUTO_FREE char *program = NULL;
    AUTO_BUFFER struct buffer auxiliary = {0};
    struct motion *motion = &server->motion;
    motion->since = timeline_now(motion->timeline);
    server->has_executed_in_fork = timeline_is_altered(motion->timeline);
    if (!server->follows_exec)
        return true;
    if (!guest_program(motion->guest, motion->pid, &program, &auxiliary, err))
        return false;
    /* gdb forgets them without removing them. */
    buffer_truncate(&motion->breakpoints, 0);
    buffer_truncate(&motion->watches, 0);
    AUTO_FREE char *confined = file_confine_path(program);
    buffer_format(reply, "exec:");
    gdb_append_hex(reply, "/", 1);
    gdb_append_hex(reply, confined, strlen(confined));
    buffer_format(reply, ";");
    return true;
}

/* `tid` is the thread to step, or 0 to run on. */
static bool move(struct gdb_server *server, uint32_t tid, bool backwards, struct error *err) {
    struct motion *motion = &server->motion;
    struct guest_task task;
    if (!tid || !gdb_find_thread(server, tid, &task))
        return motion_continue(motion, backwards, &server->halt, err);
    return task.on_cpu && gdb_shows_kernel(server, &task)
               ? motion_step_cpu(motion, backwards, &server->halt, err)
               : motion_step(motion, tid, backwards, &server->halt, err);
}

static bool report_move(struct gdb_server *server, struct buffer *reply, struct error *err) {
    gdb_fetch_objects(server);
    if (server->halt.cause == HALT_EXIT)
        tell_exit(server);
    if (server->halt.cause == HALT_END)
        tell(server, "[The run ends here.]\n");
    enum halt_cause cause = server->halt.cause;
    gdb_report_halt(server, "", reply, err);
    if (cause == HALT_BEGIN || cause == HALT_END || cause == HALT_EXIT)
        buffer_format(reply, "replaylog:%s;", cause == HALT_BEGIN ? "begin" : "end");
    return cause != HALT_EXEC || report_exec(server, reply, err);
}

bool gdb_resume(struct gdb_server *server, const char *text, struct buffer *reply,
                struct error *err) {
    uint32_t tid = 0;
    int status = server->halt.code;
    if (server->halt.cause == HALT_EXIT) {
        buffer_format(reply, "%c%02x;process:%x", WIFEXITED(status) ? 'W' : 'X',
                      WIFEXITED(status) ? WEXITSTATUS(status) : signal_for_gdb(WTERMSIG(status)),
                      server->motion.pid);
        return true;
    }
    /* There is one CPU and one schedule, so the other threads run whatever gdb asks. */
    for (; text && !tid; text = strchr(text, ';') ? strchr(text, ';') + 1 : NULL) {
        const char *thread = text + strcspn(text, ":;");
        if (*text == 's' || *text == 'S') {
            tid = *thread++ == ':' ? gdb_take_thread(&thread) : 0;
            tid = tid ? tid : server->tid;
        }
    }
    struct halt settled;
    if (!gdb_settle(server, &settled, err))
        return false;
    if (settled.cause != HALT_STEPPED)
        server->halt = settled;
    else if (!move(server, tid, false, err))
        return false;
    return report_move(server, reply, err);
}

/* The older packets, which lldb uses when it means every thread, or has only one. */
bool gdb_continue(struct gdb_server *server, const char *text UNUSED, struct buffer *reply,
                  struct error *err) {
    return gdb_resume(server, "c", reply, err);
}

bool gdb_step(struct gdb_server *server, const char *text UNUSED, struct buffer *reply,
              struct error *err) {
    AUTO_FREE char *action = memory_format("s:%x", server->stepped_tid);
    return gdb_resume(server, action, reply, err);
}

static bool go_back(struct gdb_server *server, uint32_t tid, struct buffer *reply,
                    struct error *err) {
    struct timeline *timeline = server->motion.timeline;
    buffer_truncate(&server->owed, 0);
    if (!move(server, tid, true, err))
        return false;
    if (server->halt.cause == HALT_BEGIN && timeline_is_altered(timeline) &&
        timeline_now(timeline) == timeline_start(timeline) && !server->has_executed_in_fork) {
        tell(server, "[Back in the recorded run: your changes are undone.]\n");
        if (!timeline_restore(timeline, err) || !move(server, tid, true, err))
            return false;
    }
    return report_move(server, reply, err);
}

/* The packet names no thread. gdb has just read from the one that it means, or chosen it. */
bool gdb_step_back(struct gdb_server *server, const char *text UNUSED, struct buffer *reply,
                   struct error *err) {
    uint32_t tid = server->asked_tid ? server->asked_tid : server->tid;
    return go_back(server, server->stepped_tid ? server->stepped_tid : tid, reply, err);
}

bool gdb_continue_back(struct gdb_server *server, const char *text UNUSED, struct buffer *reply,
                       struct error *err) {
    return go_back(server, 0, reply, err);
}
