// SPDX-License-Identifier: GPL-2.0
/* Fills in the table of layout.h. Nothing here runs. */
#include "layout.h"
#include "platform.h"

#include "../../../../fs/mount.h"

#include <asm/cpu_entry_area.h>
#include <asm/proto.h>
#include <asm/traps.h>
#include <asm/vdso.h>
#include <linux/elf.h>
#include <linux/fs_struct.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

extern const char entry_SYSCALL_64_after_hwframe[], native_irq_return_iret[];

/* The pushes take 25 bytes, and clearing the registers then takes more than the rest of these. */
enum { SAVING_BYTES = 32, SYSRET_BYTES = 3 };

#define TASK(member) offsetof(struct task_struct, member)
#define THREAD(member) (TASK(rewind) + offsetof(struct rewind_thread, member))
#define MEMORY(member) offsetof(struct mm_struct, member)
#define AREA(member) offsetof(struct vm_area_struct, member)

static const struct __packed {
    struct elf64_note header;
    char name[ALIGN(sizeof(ABI_LAYOUT_NOTE), 4)];
    struct abi_layout layout;
} note __used __section(".note.rewind") __aligned(4) = {
    {sizeof(ABI_LAYOUT_NOTE), sizeof(struct abi_layout), ABI_LAYOUT_VERSION},
    ABI_LAYOUT_NOTE,
    {
        .init_task = (u64)&init_task,
        .current_task = (u64)&pcpu_hot.current_task,
        .vdso = (u64)&vdso_image_64.data,
        .user_stack_pointer = (u64)&cpu_tss_rw.x86_tss.sp2,
        .direct_map = PAGE_OFFSET,
        .entry_area = CPU_ENTRY_AREA_BASE,
        .entry_area_size = CPU_ENTRY_AREA_MAP_SIZE,

        .system_call_entry = (u64)entry_SYSCALL_64,
        .system_call_on_stack = (u64)entry_SYSCALL_64_safe_stack,
        .system_call_saved = (u64)entry_SYSCALL_64_after_hwframe + SAVING_BYTES,
        .system_call_return = (u64)entry_SYSRETQ_end - SYSRET_BYTES,
        .interrupt_return = (u64)native_irq_return_iret,
        .interrupt_from_user = (u64)sync_regs,

        .task_processes = TASK(tasks),
        .task_signal = TASK(signal),
        .signal_threads = offsetof(struct signal_struct, thread_head),
        .task_threads = TASK(thread_node),
        .task_tid = TASK(pid),
        .task_pid = TASK(tgid),
        .task_name = TASK(comm),
        .task_flags = TASK(flags),
        .task_state = TASK(__state),
        .task_exit_state = TASK(exit_state),
        .task_number = THREAD(number),
        .task_held = THREAD(held),
        .task_frozen = THREAD(frozen.noted),
        .task_frozen_state = THREAD(frozen.state),
        .task_stack = TASK(stack),
        .stack_registers = THREAD_SIZE - TOP_OF_KERNEL_STACK_PADDING - sizeof(struct pt_regs),
        .task_stack_pointer = TASK(thread.sp),
        .task_fs_base = TASK(thread.fsbase),
        .task_gs_base = TASK(thread.gsbase),
        .task_thread_flags = TASK(thread_info.flags),
        .task_fpu = TASK(thread.fpu.fpstate),
        .fpu_registers = offsetof(struct fpstate, regs),
        .task_memory = TASK(mm),
        .task_files = TASK(fs),
        .files_root = offsetof(struct fs_struct, root),
        .memory_page_table = MEMORY(pgd),
        .memory_areas = MEMORY(mm_mt.ma_root),
        .memory_executable = MEMORY(exe_file),
        .memory_auxv = MEMORY(saved_auxv),
        .auxv_size = sizeof_field(struct mm_struct, saved_auxv),
        .memory_heap_start = MEMORY(start_brk),
        .memory_heap_end = MEMORY(brk),
        .memory_stack = MEMORY(start_stack),
        .memory_vdso = MEMORY(context.vdso),
        .area_start = AREA(vm_start),
        .area_end = AREA(vm_end),
        .area_memory = AREA(vm_mm),
        .area_flags = AREA(vm_flags),
        .area_page = AREA(vm_pgoff),
        .area_file = AREA(vm_file),
        .area_operations = AREA(vm_ops),
        .file_mode = offsetof(struct file, f_mode),
        .file_path = offsetof(struct file, f_path),
        .file_backed_path = sizeof(struct file), /* struct backing_file is private */
        .dentry_parent = offsetof(struct dentry, d_parent),
        .dentry_name = offsetof(struct dentry, d_name.name),
        .dentry_hashed = offsetof(struct dentry, d_hash.pprev),
        .mount_public = offsetof(struct mount, mnt),
        .mount_parent = offsetof(struct mount, mnt_parent),
        .mount_point = offsetof(struct mount, mnt_mountpoint),
        .mount_root = offsetof(struct mount, mnt.mnt_root),

        .flag_worker = PF_USER_WORKER,
        .flag_fpu_saved = _TIF_NEED_FPU_LOAD,
        .mode_backing = (__force u64)FMODE_BACKING,
        .state_stopped = __TASK_STOPPED,
        .state_traced = __TASK_TRACED,
    },
};
