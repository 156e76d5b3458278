// SPDX-License-Identifier: GPL-2.0
/* Starts the launcher in place of each program that the command executes, so that a test runner
 * gets its agent however it was started. The launcher keeps the arguments, finds the program's path
 * in AT_EXECFN, and executes it in turn. */
#include "platform.h"

#include <linux/binfmts.h>
#include <linux/elf.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>

static struct file *launcher;

void rewind_set_launcher(void) {
    launcher = get_task_exe_file(current);
}

void rewind_launcher_note_exec(const struct linux_binprm *binary) {
    rewind_thread(current)->is_launcher = binary->file == launcher;
}

/* What tests start is theirs to run as they like, even another test runner. */
void rewind_launcher_note_agent(void) {
    struct task_struct *task;

    guard(rcu)();
    for_each_thread(current, task) {
        rewind_thread(task)->is_under_agent = true;
    }
}

int rewind_launcher_go_first(void) {
    if (!rewind_thread(current)->is_launcher)
        return -ENOTTY;
    sched_set_fifo_low(current);
    current->sched_reset_on_fork = true;
    return 0;
}

/* Anything else fails in the caller's own execve(), where a shell can still try it as a script. */
static bool can_start(const struct linux_binprm *binary) {
    const struct elf64_hdr *header = (const void *)binary->buf;

    return !memcmp(binary->buf, "#!", 2) ||
           (!memcmp(header->e_ident, ELFMAG, SELFMAG) && header->e_ident[EI_CLASS] == ELFCLASS64 &&
            header->e_machine == EM_X86_64);
}

/* Such a path as /proc/self/exe would name another file, or none, in the launcher. */
static bool is_fleeting(const char *path) {
    return strstarts(path, "/proc/") || strstarts(path, "/dev/fd/");
}

static int redirect(struct linux_binprm *binary) {
    const struct rewind_thread *thread = rewind_thread(current);
    int error;

    if (!launcher || binary->file == launcher || thread->is_launcher || thread->is_under_agent ||
        !(thread->of_command || current->pid == ABI_COMMAND_PID) || current->ptrace ||
        (binary->interp_flags & BINPRM_FLAGS_PATH_INACCESSIBLE) || is_fleeting(binary->filename) ||
        !can_start(binary))
        return -ENOEXEC;
    error = exe_file_deny_write_access(launcher);
    if (error)
        return error;
    binary->interpreter = get_file(launcher);
    /* This shows in AT_FLAGS, by which init's program knows what it has been started as. */
    binary->interp_flags |= BINPRM_FLAGS_PRESERVE_ARGV0;
    return 0;
}

static struct linux_binfmt format = {.load_binary = redirect};

static int __init add_format(void) {
    insert_binfmt(&format);
    return 0;
}
late_initcall(add_format);
