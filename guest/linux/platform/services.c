// SPDX-License-Identifier: GPL-2.0
/* Sees a deadlock of the command beside services, whose timers never let the whole job be stuck.
 * Only waits count that no service could end. */
#include "platform.h"

#include <asm/syscall.h>
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/futex.h>
#include <linux/magic.h>
#include <linux/mm.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/workqueue.h>

static bool has_services;

static bool is_own_futex(struct task_struct *task, const struct pt_regs *regs) {
    struct vm_area_struct *area;
    bool own;

    if (regs->r10) /* the timeout */
        return false;
    if (regs->si & FUTEX_PRIVATE_FLAG)
        return true;
    if (!mmap_read_trylock(task->mm))
        return false;
    area = vma_lookup(task->mm, regs->di);
    own = area && (!(area->vm_flags & VM_SHARED) || vma_is_anon_shmem(area));
    mmap_read_unlock(task->mm);
    return own;
}

static int is_file_of(const void *inode, struct file *file, unsigned int descriptor) {
    return file_inode(file) == inode;
}

static bool is_own_pipe(struct task_struct *task, unsigned int descriptor) {
    struct file *file = fget_task(task, descriptor);
    struct task_struct *other;
    bool own;

    if (!file)
        return false;
    own = file_inode(file)->i_sb->s_magic == PIPEFS_MAGIC && file->private_data != rewind_input;
    for_each_process(other) {
        if (own && rewind_in_job(other) && !rewind_thread(other)->of_command)
            own = !iterate_fd(other->files, 0, is_file_of, file_inode(file));
    }
    fput(file);
    return own;
}

static bool waits_for_its_own(struct task_struct *task) {
    const struct pt_regs *regs = task_pt_regs(task);

    if (task_state_index(task) != fls(TASK_INTERRUPTIBLE) ||
        hrtimer_active(&task->signal->real_timer) || !hlist_empty(&task->signal->posix_timers))
        return false;
    switch (regs->orig_ax) {
    case __NR_futex:
        return is_own_futex(task, regs);
    case __NR_wait4:
    case __NR_waitid:
        return true;
    case __NR_rt_sigsuspend: /* as a shell waits */
        return !list_empty(&task->children);
    case __NR_read:
    case __NR_readv:
    case __NR_write:
    case __NR_writev:
        return is_own_pipe(task, regs->di);
    default:
        return false;
    }
}

bool rewind_command_is_stuck(void) {
    struct task_struct *process, *task;
    bool found = false;

    if (!has_services)
        return false;
    guard(rcu)();
    for_each_process_thread(process, task) {
        if (!rewind_thread(task)->of_command || task->exit_state)
            continue;
        if (task->flags & (PF_USER_WORKER | PF_EXITING) || !waits_for_its_own(task))
            return false;
        found = true;
    }
    return found;
}

static void look(struct work_struct *work) {
    if (rewind_frozen)
        return;
    if (rewind_command_is_stuck())
        rewind_wake_init(EPOLLIN);
    schedule_delayed_work(to_delayed_work(work), HZ);
}

static DECLARE_DELAYED_WORK(looking, look);

void rewind_watch_command(void) {
    has_services = true;
    schedule_delayed_work(&looking, HZ);
}
