/* SPDX-License-Identifier: MIT */
/* Where the kernel keeps what a debugger reads from outside. Each kernel file carries this table as
 * an ELF note, so a stored run needs no debug information to be looked into. Fields are only ever
 * appended; a change of meaning takes another version. */
#pragma once

#include <linux/types.h>

#define ABI_LAYOUT_NOTE "Rewind"
#define ABI_LAYOUT_VERSION 1 /* the note's type */

struct abi_layout {
    /* Addresses of data. */
    __u64 init_task, current_task, vdso;
    __u64 user_stack_pointer;          /* where the entry of a system call first puts it */
    __u64 direct_map;                  /* of physical address 0 */
    __u64 entry_area, entry_area_size; /* has the stacks on which interrupts arrive */

    /* Addresses of code. */
    __u64 system_call_entry;
    __u64 system_call_on_stack;                 /* from here it is on the task's stack */
    __u64 system_call_saved;                    /* by here it has saved the registers */
    __u64 system_call_return, interrupt_return; /* the instructions that leave the kernel */
    __u64 interrupt_from_user;                  /* is reached soon after each one */

    /* Offsets. A list is named by its head and then by its links. */
    __u64 task_processes, task_signal, signal_threads, task_threads;
    __u64 task_tid, task_pid, task_name, task_flags, task_state, task_exit_state;
    __u64 task_number, task_held, task_frozen, task_frozen_state;
    __u64 task_stack, stack_registers, task_stack_pointer, task_fs_base, task_gs_base;
    __u64 task_thread_flags, task_fpu, fpu_registers;
    __u64 task_memory, task_files, files_root;
    __u64 memory_page_table, memory_areas, memory_executable, memory_auxv, auxv_size;
    __u64 memory_heap_start, memory_heap_end, memory_stack, memory_vdso;
    __u64 area_start, area_end, area_memory, area_flags, area_page, area_file, area_operations;
    __u64 file_mode, file_path, file_backed_path;
    __u64 dentry_parent, dentry_name, dentry_hashed;
    __u64 mount_public, mount_parent, mount_point, mount_root;

    /* Masks. */
    __u64 flag_worker, flag_fpu_saved, mode_backing, state_stopped, state_traced;
};
