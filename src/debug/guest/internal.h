/* What the files behind guest.h share. */
#pragma once

#include "debug/guest/guest.h"

/* How far a list or tree in the guest's memory is followed, since it might have no end. */
enum { GUEST_MAX_ITEMS = 1 << 20 };

struct guest {
    struct runner *runner;
    struct abi_layout layout;
    /* The page table that was last looked for, which holds until the machine moves. */
    struct {
        uint32_t pid;
        uint64_t moment, table;
    } last;
};

/* guest.c. These read the kernel's memory, and give zeros where there is none. */
struct engine *guest_engine(struct guest *guest);
void guest_load(struct guest *guest, uint64_t address, void *out, size_t size);
uint64_t guest_word(struct guest *guest, uint64_t address);
uint32_t guest_half_word(struct guest *guest, uint64_t address);

/* guest_tasks.c. A thread of the process that has its memory, or 0. Pid 0 is the one on the CPU. */
uint64_t guest_task_with_memory(struct guest *guest, uint32_t pid);
uint64_t guest_page_table(struct guest *guest, uint64_t task);

/* guest_areas.c. For a page that is not in the page table: returns whether its contents are known
 * all the same, and gives their address in the kernel, or 0 for zeros. */
bool guest_absent_page(struct guest *guest, uint64_t task, uint64_t address, uint64_t *source);
