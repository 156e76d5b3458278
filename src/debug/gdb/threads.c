/* Lists the process's threads for gdb, and tracks which one it has selected. */
#include "debug/gdb/internal.h"
#include "run/inspect.h"

#include <string.h>

uint32_t gdb_take_thread(const char **text) {
    if (**text == 'p') {
        ++*text;
        gdb_take_number(text);
    }
    uint64_t tid = gdb_take_number(text);
    return tid <= GDB_CPU_THREAD ? (uint32_t)tid : 0;
}

bool gdb_find_thread(struct gdb_server *server, uint32_t tid, struct guest_task *out) {
    if (tid != GDB_CPU_THREAD)
        return guest_find_task(server->view.guest, tid, out) && out->pid == server->motion.pid &&
               out->page_table;
    uint32_t pid = 0;
    guest_on_cpu(server->view.guest, &pid, &tid);
    *out = (struct guest_task){.tid = GDB_CPU_THREAD,
                               .name = "CPU",
                               .on_cpu = true,
                               .state = ABI_THREAD_RUNNING,
                               .system_call = -1};
    machine_registers(runner_machine(server->view.runner), &out->user);
    return (server->kernel_frames || server->halt.in_kernel) &&
           (pid != server->motion.pid || !server->halt.tid);
}

/* Of struct guest_task. The caller frees it. */
static struct buffer find_threads(struct gdb_server *server) {
    AUTO_BUFFER struct buffer all = {0};
    struct buffer found = {0};
    struct guest_task task;
    struct error ignored;
    guest_tasks(server->view.guest, &all, &ignored);
    const struct guest_task *tasks = (const struct guest_task *)all.data;
    for (size_t i = 0; i < BUFFER_COUNT(&all, *tasks); i++)
        if (tasks[i].pid == server->motion.pid && gdb_find_thread(server, tasks[i].tid, &task))
            buffer_append(&found, &task, sizeof task);
    if (gdb_find_thread(server, GDB_CPU_THREAD, &task))
        buffer_append(&found, &task, sizeof task);
    return found;
}

bool gdb_describe_threads(struct gdb_server *server, const char *text, struct buffer *reply,
                          struct error *err UNUSED) {
    AUTO_BUFFER struct buffer list = find_threads(server);
    AUTO_BUFFER struct buffer xml = {0};
    const struct guest_task *tasks = (const struct guest_task *)list.data;
    buffer_format(&xml, "<threads>");
    for (size_t i = 0; i < BUFFER_COUNT(&list, *tasks); i++) {
        buffer_format(&xml, "<thread id=\"p%x.%x\" name=\"", server->motion.pid, tasks[i].tid);
        for (const char *at = tasks[i].name; *at; at++)
            buffer_format(&xml, "&#%d;", *at >= ' ' && *at <= '~' ? *at : '?');
        buffer_format(&xml, "\">%s</thread>", guest_state_name(tasks[i].state));
    }
    buffer_format(&xml, "</threads>");
    return gdb_reply_part(reply, text, &xml);
}

/* This and the next are for clients that do not read that XML. */
bool gdb_list_threads(struct gdb_server *server, const char *text UNUSED, struct buffer *reply,
                      struct error *err UNUSED) {
    AUTO_BUFFER struct buffer list = find_threads(server);
    const struct guest_task *tasks = (const struct guest_task *)list.data;
    buffer_format(reply, list.size ? "m" : "l");
    for (size_t i = 0; i < BUFFER_COUNT(&list, *tasks); i++)
        buffer_format(reply, "%sp%x.%x", i ? "," : "", server->motion.pid, tasks[i].tid);
    return true;
}

bool gdb_describe_thread(struct gdb_server *server, const char *text, struct buffer *reply,
                         struct error *err UNUSED) {
    AUTO_BUFFER struct buffer line = {0};
    struct guest_task task;
    if (!gdb_find_thread(server, gdb_take_thread(&text), &task))
        return gdb_reply_status(reply, false);
    text_escape(&line, task.name, strlen(task.name));
    buffer_format(&line, ", %s", guest_state_name(task.state));
    gdb_append_hex(reply, line.data, line.size);
    return true;
}

bool gdb_choose_thread(struct gdb_server *server, const char *text, struct buffer *reply,
                       struct error *err UNUSED) {
    uint32_t tid = gdb_take_thread(&text);
    struct guest_task task;
    bool alive = gdb_find_thread(server, tid, &task);
    if (alive)
        server->tid = tid;
    return gdb_reply_status(reply, alive || !tid);
}

bool gdb_check_thread(struct gdb_server *server, const char *text, struct buffer *reply,
                      struct error *err UNUSED) {
    struct guest_task task;
    bool alive = gdb_find_thread(server, gdb_take_thread(&text), &task);
    server->asked_tid = alive ? task.tid : 0;
    return gdb_reply_status(reply, alive);
}

bool gdb_choose_stepped(struct gdb_server *server, const char *text, struct buffer *reply,
                        struct error *err UNUSED) {
    server->stepped_tid = gdb_take_thread(&text);
    return gdb_reply_status(reply, true);
}

bool gdb_name_thread(struct gdb_server *server, const char *text UNUSED, struct buffer *reply,
                     struct error *err UNUSED) {
    buffer_format(reply, "QCp%x.%x", server->motion.pid, server->tid);
    return true;
}
