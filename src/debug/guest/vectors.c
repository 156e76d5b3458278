/* A thread's x87 and vector registers, which are in the CPU or in the kernel's XSAVE area. */
#include "debug/guest/internal.h"

#include <string.h>

enum { HALF = 16 };

/* 0 if they are in the CPU. */
static uint64_t saved_area(struct guest *guest, const struct guest_task *task) {
    const struct abi_layout *layout = &guest->layout;
    if (task->on_cpu &&
        !(guest_word(guest, task->address + layout->task_thread_flags) & layout->flag_fpu_saved))
        return 0;
    return guest_word(guest, task->address + layout->task_fpu) + layout->fpu_registers;
}

static struct cpu cpu_of(struct guest *guest) {
    AUTO_BUFFER struct buffer state = {0};
    struct cpu cpu;
    engine_save(guest_engine(guest), &state);
    memcpy(&cpu, state.data, sizeof cpu);
    return cpu;
}

void guest_get_vectors(struct guest *guest, const struct guest_task *task,
                       struct guest_vectors *out) {
    uint64_t address = saved_area(guest, task);
    *out = (struct guest_vectors){0};
    if (!address) {
        struct cpu cpu = cpu_of(guest);
        x87_to_area(&cpu.x87, &out->legacy);
        out->legacy.mxcsr = cpu.mxcsr;
        for (size_t i = 0; i < ARRAY_LENGTH(cpu.vector); i++) {
            memcpy(out->legacy.xmm[i], cpu.vector[i], HALF);
            memcpy(out->upper[i], cpu.vector[i] + HALF, HALF);
        }
        return;
    }
    struct xsave_area area;
    guest_load(guest, address, &area, sizeof area);
    out->legacy = area.legacy;
    if (!(area.in_use & XCR0_X87))
        x87_to_area(&(struct x87_state){.control = X87_DEFAULT_CONTROL}, &out->legacy);
    if (!(area.in_use & XCR0_SSE))
        memset(out->legacy.xmm, 0, sizeof out->legacy.xmm);
    if (area.in_use & XCR0_AVX)
        memcpy(out->upper, area.upper_halves, sizeof out->upper);
}

bool guest_set_vectors(struct guest *guest, const struct guest_task *task,
                       const struct guest_vectors *vectors) {
    uint64_t address = saved_area(guest, task);
    struct cpu cpu = cpu_of(guest);
    struct error ignored;
    if (vectors->legacy.mxcsr > UINT16_MAX || (address && task->on_cpu && cpu_in_user(&cpu)))
        return false;
    if (address) {
        struct xsave_area area;
        guest_load(guest, address, &area, sizeof area);
        area.legacy = vectors->legacy;
        area.in_use |= XCR0_ALL;
        memcpy(area.upper_halves, vectors->upper, sizeof area.upper_halves);
        return guest_write(guest, 0, address, &area, sizeof area) == sizeof area;
    }
    x87_from_area(&cpu.x87, &vectors->legacy);
    x87_normalise(&cpu.x87);
    cpu.mxcsr = vectors->legacy.mxcsr;
    for (size_t i = 0; i < ARRAY_LENGTH(cpu.vector); i++) {
        memcpy(cpu.vector[i], vectors->legacy.xmm[i], HALF);
        memcpy(cpu.vector[i] + HALF, vectors->upper[i], HALF);
    }
    return engine_load(guest_engine(guest), (const uint8_t *)&cpu, sizeof cpu, &ignored);
}
